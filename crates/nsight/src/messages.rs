//! The fields that lanescope reads of a report's Protocol Buffer messages.
//!
//! Nsight Compute's Customization Guide publishes the format, under "Report File Format".

use prost::Message;

#[derive(Message)]
pub struct FileHeader {
    #[prost(uint32, tag = "1")]
    pub version: u32,
}

/// Its payload holds `modules` of [`Module`], then `launches` of [`Launch`], then other results.
#[derive(Message)]
pub struct BlockHeader {
    #[prost(uint32, tag = "1")]
    pub modules: u32,
    #[prost(uint32, tag = "2")]
    pub launches: u32,
    #[prost(message, optional, tag = "3")]
    pub session: Option<Session>,
    /// Appended to those of earlier blocks.
    #[prost(message, optional, tag = "4")]
    pub metric_names: Option<Strings>,
    #[prost(uint32, tag = "5")]
    pub payload_bytes: u32,
    #[prost(message, optional, tag = "6")]
    pub process: Option<Process>,
}

#[derive(Message)]
pub struct Strings {
    #[prost(string, repeated, tag = "1")]
    pub strings: Vec<String>,
}

#[derive(Message)]
pub struct Process {
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(string, tag = "3")]
    pub name: String,
}

#[derive(Message)]
pub struct Session {
    #[prost(message, repeated, tag = "6")]
    pub devices: Vec<Device>,
    #[prost(message, repeated, tag = "8")]
    pub versions: Vec<Version>,
}

#[derive(Message)]
pub struct Device {
    #[prost(string, tag = "2")]
    pub name: String,
}

#[derive(Message)]
pub struct Version {
    #[prost(string, tag = "1")]
    pub of: String,
    #[prost(string, tag = "2")]
    pub number: String,
}

/// A later message with the same reference adds to an earlier one, as functions are loaded.
#[derive(Message)]
pub struct Module {
    #[prost(uint64, tag = "1")]
    pub reference: u64,
    #[prost(bytes = "vec", tag = "4")]
    pub cubin: Vec<u8>,
    #[prost(message, optional, tag = "8")]
    pub sources: Option<SourceFiles>,
    #[prost(message, optional, tag = "9")]
    pub loaded: Option<Loaded>,
}

#[derive(Message)]
pub struct SourceFiles {
    #[prost(message, repeated, tag = "1")]
    pub files: Vec<SourceFile>,
}

#[derive(Message)]
pub struct SourceFile {
    #[prost(string, tag = "1")]
    pub path: String,
    /// Declared as a string, but source files come in any encoding.
    #[prost(bytes = "vec", tag = "2")]
    pub text: Vec<u8>,
}

#[derive(Message)]
pub struct Loaded {
    #[prost(message, repeated, tag = "1")]
    pub functions: Vec<Function>,
}

#[derive(Message)]
pub struct Function {
    #[prost(string, tag = "1")]
    pub symbol: String,
    #[prost(uint64, tag = "2")]
    pub address: u64,
}

#[derive(Message)]
pub struct Launch {
    #[prost(string, tag = "5")]
    pub symbol: String,
    #[prost(message, required, tag = "10")]
    pub grid: Size,
    #[prost(message, required, tag = "11")]
    pub block: Size,
    #[prost(message, repeated, tag = "13")]
    pub metrics: Vec<Metric>,
    /// In seconds since 1970.
    #[prost(uint64, tag = "14")]
    pub time: u64,
    /// Only its reference is set.
    #[prost(message, required, tag = "15")]
    pub module: Module,
}

#[derive(Message)]
pub struct Size {
    #[prost(uint64, tag = "1")]
    pub x: u64,
    #[prost(uint64, tag = "2")]
    pub y: u64,
    #[prost(uint64, tag = "3")]
    pub z: u64,
}

#[derive(Message)]
pub struct Metric {
    #[prost(uint32, tag = "1")]
    pub name: u32,
    /// Of the whole launch.
    #[prost(message, optional, tag = "2")]
    pub value: Option<Value>,
    #[prost(message, repeated, tag = "3")]
    pub instances: Vec<Instance>,
}

#[derive(Message)]
pub struct Instance {
    #[prost(message, required, tag = "1")]
    pub address: Value,
    #[prost(message, required, tag = "2")]
    pub count: Value,
}

#[derive(Message)]
pub struct Value {
    #[prost(double, tag = "3")]
    pub real: f64,
    #[prost(uint64, tag = "5")]
    pub integer: u64,
}
