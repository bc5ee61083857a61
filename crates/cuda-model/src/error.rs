//! Error codes, which the runtime and the driver API number alike.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Error(u32);

pub type Result<T> = std::result::Result<T, Error>;

pub type Status = Result<()>;

impl Error {
    pub const INVALID_VALUE: Error = Error(1);
    pub const OUT_OF_MEMORY: Error = Error(2);
    pub const NOT_INITIALIZED: Error = Error(3);
    pub const INVALID_CONFIGURATION: Error = Error(9);
    pub const INVALID_PITCH: Error = Error(12);
    pub const INVALID_SYMBOL: Error = Error(13);
    pub const INVALID_CHANNEL_DESCRIPTOR: Error = Error(20);
    pub const INVALID_COPY_DIRECTION: Error = Error(21);
    pub const INVALID_FILTER: Error = Error(26);
    pub const INVALID_NORMALIZATION: Error = Error(27);
    pub const MISSING_CONFIGURATION: Error = Error(52);
    pub const INVALID_DEVICE_FUNCTION: Error = Error(98);
    pub const INVALID_DEVICE: Error = Error(101);
    pub const INVALID_IMAGE: Error = Error(200);
    pub const INVALID_CONTEXT: Error = Error(201);
    pub const NO_IMAGE_FOR_DEVICE: Error = Error(209);
    pub const UNSUPPORTED_LIMIT: Error = Error(215);
    pub const INVALID_PTX: Error = Error(218);
    pub const JIT_DISABLED: Error = Error(223);
    pub const FILE_NOT_FOUND: Error = Error(301);
    pub const OPERATING_SYSTEM: Error = Error(304);
    pub const INVALID_HANDLE: Error = Error(400);
    pub const ILLEGAL_STATE: Error = Error(401);
    pub const LOSSY_QUERY: Error = Error(402);
    pub const NOT_FOUND: Error = Error(500);
    pub const NOT_READY: Error = Error(600);
    pub const ILLEGAL_ADDRESS: Error = Error(700);
    pub const LAUNCH_OUT_OF_RESOURCES: Error = Error(701);
    pub const LAUNCH_TIMEOUT: Error = Error(702);
    pub const CONTEXT_DESTROYED: Error = Error(709);
    pub const ASSERT: Error = Error(710);
    pub const ALREADY_REGISTERED: Error = Error(712);
    pub const NOT_REGISTERED: Error = Error(713);
    pub const ILLEGAL_INSTRUCTION: Error = Error(715);
    pub const MISALIGNED_ADDRESS: Error = Error(716);
    pub const INVALID_PC: Error = Error(718);
    pub const LAUNCH_FAILURE: Error = Error(719);
    pub const COOPERATIVE_LAUNCH_TOO_LARGE: Error = Error(720);
    pub const NOT_PERMITTED: Error = Error(800);
    pub const NOT_SUPPORTED: Error = Error(801);
    pub const CAPTURE_UNSUPPORTED: Error = Error(900);
    pub const CAPTURE_INVALIDATED: Error = Error(901);
    pub const CAPTURE_MERGE: Error = Error(902);
    pub const CAPTURE_UNMATCHED: Error = Error(903);
    pub const CAPTURE_UNJOINED: Error = Error(904);
    pub const CAPTURE_ISOLATION: Error = Error(905);
    pub const CAPTURE_IMPLICIT: Error = Error(906);
    pub const CAPTURED_EVENT: Error = Error(907);
    pub const CAPTURE_WRONG_THREAD: Error = Error(908);
    pub const GRAPH_UPDATE_FAILURE: Error = Error(910);
    pub const INVALID_CLUSTER_SIZE: Error = Error(912);
    pub const UNKNOWN: Error = Error(999);

    pub fn code(self) -> u32 {
        self.0
    }
}

/// Checks an argument.
pub fn require(holds: bool) -> Status {
    require_or(holds, Error::INVALID_VALUE)
}

pub fn require_or(holds: bool, error: Error) -> Status {
    if holds { Ok(()) } else { Err(error) }
}

/// What ends a command, and with it all work until its context is reset.
pub struct Failure {
    pub error: Error,
    /// For the profile.
    pub message: String,
}
