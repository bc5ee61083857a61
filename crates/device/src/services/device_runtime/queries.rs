//! The device runtime's answers about the GPU and its kernels.

use super::arguments::Arguments;
use super::{DeviceRuntime, Failure, INVALID_DEVICE, INVALID_VALUE, Result, require};
use crate::gpu::DEFAULT_SHARED_BYTES;

const UNSUPPORTED_LIMIT: Failure = Failure::Code(215);
/// What a GPU's device runtime answers, whatever the toolkit.
const VERSION: u32 = 6000;

impl DeviceRuntime<'_> {
    /// Each of these writes its answer through its first argument. Any other call is refused.
    pub(super) fn answer(&self, name: &str, arguments: &mut Arguments) -> Result {
        let (gpu, into) = (self.setting.gpu, arguments.wide());
        let word = |value: u32| value.to_le_bytes().to_vec();
        let answer = match name {
            "GetDevice" => word(0),
            "GetDeviceCount" => word(1),
            "RuntimeGetVersion" => word(VERSION),
            "DeviceGetAttribute" => {
                let (attribute, device) = (arguments.word(), arguments.word());
                require(device == 0, INVALID_DEVICE)?;
                word(gpu.attribute(attribute).ok_or(INVALID_VALUE)?.cast_unsigned())
            }
            "DeviceGetLimit" => {
                let limit = match arguments.word() {
                    0 => self.setting.stack_bytes.into(),
                    2 => self.setting.heap.bytes(),
                    3 => return Err(UNSUPPORTED_LIMIT),
                    4 => self.setting.most_pending,
                    limit => return Err(refusal(&format!("{name} for the limit {limit}"))),
                };
                limit.to_le_bytes().to_vec()
            }
            "FuncGetAttributes" => {
                // `cudaFuncAttributes` as far as `binaryVersion`.
                let kernel = self.kernel_at(arguments.wide())?;
                let attribute = |number| kernel.attribute(gpu, number).unwrap_or(0);
                let sizes = [1, 2, 3].map(|number| u64::from(attribute(number)).to_le_bytes());
                let others = [0, 4, 5, 6].map(|number| attribute(number).to_le_bytes());
                [sizes.as_flattened(), others.as_flattened()].concat()
            }
            "OccupancyMaxActiveBlocksPerMultiprocessor"
            | "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags" => {
                let kernel = self.kernel_at(arguments.wide())?;
                let needs = kernel.needs(arguments.word(), arguments.wide(), None);
                let fits = needs.shared_bytes <= DEFAULT_SHARED_BYTES.into();
                word(if fits { gpu.resident_blocks(needs) } else { 0 })
            }
            _ => return Err(refusal(name)),
        };
        arguments.write(into, &answer)
    }
}

fn refusal(name: &str) -> Failure {
    Failure::Fault(format!("unsupported call: lanescope does not supply cuda{name} in device code"))
}
