//! Why a shader cannot be run at all. What goes wrong while it runs is a [`crate::Fault`].

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("malformed SPIR-V: {0}")]
    Malformed(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("the shader is too large: {0}")]
    TooLarge(String),
    /// What the command line gave does not fit the shader.
    #[error("{0}")]
    Usage(String),
    #[error("{place}: {cause}")]
    At { place: String, cause: Box<Error> },
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn malformed<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Malformed(what.into()))
}

pub(crate) fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(what.into()))
}

pub(crate) fn usage<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Usage(what.into()))
}

/// Gives a missing part of the module its error.
pub(crate) trait OrMalformed<T> {
    fn or_malformed(self, what: &str) -> Result<T>;
}

impl<T> OrMalformed<T> for Option<T> {
    fn or_malformed(self, what: &str) -> Result<T> {
        self.ok_or_else(|| Error::Malformed(what.into()))
    }
}
