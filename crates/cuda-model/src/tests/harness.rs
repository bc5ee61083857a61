//! A driver of its own for each test, and work whose order a test can see and hold up.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use device::{Device, Filter, Image, Module, Options, Output, Settings};
use sim::Memory;
use tempfile::TempDir;

use crate::error::{Error, Failure, Result, Status};
use crate::work::{Computation, Work};
use crate::{Api, CallInfo, Driver, Handle, Host, Session, Symbol};

/// Its memory is a map from addresses to bytes.
#[derive(Default)]
pub struct FakeHost(Mutex<BTreeMap<u64, u8>>);

impl Host for FakeHost {
    fn copy(&self, to: u64, from: u64, bytes: u64) {
        let mut buffer = vec![0; bytes as usize];
        self.read(from, &mut buffer);
        self.write(to, &buffer);
    }

    fn read(&self, from: u64, into: &mut [u8]) {
        let bytes = self.0.lock().unwrap();
        (from..).zip(into).for_each(|(at, byte)| *byte = bytes.get(&at).copied().unwrap_or(0));
    }

    fn write(&self, to: u64, from: &[u8]) {
        self.0.lock().unwrap().extend((to..).zip(from.iter().copied()));
    }

    fn fill(&self, to: u64, bytes: u64, element: &[u8]) {
        self.write(to, &element.repeat(bytes as usize / element.len()));
    }

    fn load(&self, from: u64, bytes: u32) -> u64 {
        let mut word = [0; 8];
        self.read(from, &mut word[..bytes as usize]);
        u64::from_le_bytes(word)
    }

    fn store(&self, to: u64, bytes: u32, value: u64) {
        self.write(to, &value.to_le_bytes()[..bytes as usize]);
    }

    fn expose(&self, _: &mut Memory, _: Range<u64>) -> bool {
        false
    }

    fn reserve_addresses(&self, _: u64, _: u64) -> Result<u64> {
        Err(Error::OUT_OF_MEMORY)
    }

    fn release_addresses(&self, _: Range<u64>) {}

    fn map(&self, _: Range<u64>, _: Option<&File>) -> Status {
        Err(Error::OUT_OF_MEMORY)
    }

    fn registered_kernel(&self, _: u64) -> Option<Symbol> {
        None
    }

    fn registered_variable(&self, _: u64) -> Option<Symbol> {
        None
    }

    fn registered_image(&self, _: Handle) -> Result<Image> {
        Err(Error::INVALID_HANDLE)
    }

    fn publish_managed(&self, _: Handle, _: &Module) -> Status {
        Ok(())
    }

    fn is_cuda_12(&self) -> bool {
        false
    }

    fn print(&self, _: &Output) {}

    fn enter_thread(&self) {}

    fn end_process(&self, reason: Option<&str>) -> ! {
        panic!("{reason:?}")
    }
}

pub struct Harness {
    pub driver: &'static Driver,
    pub host: &'static FakeHost,
    log: Arc<Mutex<String>>,
    _journal: TempDir,
}

pub fn computation(
    run: impl Fn() -> std::result::Result<(), Failure> + Send + Sync + 'static,
) -> Work {
    Work::Compute(Computation { name: "test", run: Arc::new(move |_| run()) })
}

impl Harness {
    pub fn new() -> Harness {
        let journal = tempfile::tempdir().unwrap();
        let options = Options {
            arch: 90,
            threads: None,
            max_steps: None,
            counts_only: true,
            tolerate_overruns: false,
            deadline: None,
        };
        let settings =
            Settings { options, filter: Filter::default(), journal: journal.path().into() };
        let host: &FakeHost = Box::leak(Box::default());
        let driver = Driver::new(Device::new(&settings).unwrap(), host, 1 << 30, false);
        Harness {
            driver: Box::leak(Box::new(driver)),
            host,
            log: Arc::default(),
            _journal: journal,
        }
    }

    /// As a call of the runtime API has it.
    pub fn session(&self) -> Session {
        let call = CallInfo { name: "test", api: Api::Runtime, is_per_thread: false };
        let mut session = Session::new(self.driver, call);
        session.start_runtime();
        session
    }

    pub fn stream(&self, flags: u32) -> Handle {
        self.session().create_stream(flags, 0).unwrap()
    }

    /// Work that adds a letter to the log.
    pub fn note(&self, letter: char) -> Work {
        let log = self.log.clone();
        computation(move || {
            log.lock().unwrap().push(letter);
            Ok(())
        })
    }

    pub fn submit(&self, stream: Handle, letter: char) {
        self.session().submit(stream, self.note(letter)).unwrap();
    }

    /// Holds a stream up until the result is dropped.
    pub fn hold(&self, stream: Handle) -> Sender<()> {
        let (gate, closed) = channel();
        let closed = Mutex::new(closed);
        let wait = computation(move || {
            closed.lock().unwrap().recv().unwrap_or_default();
            Ok(())
        });
        self.session().submit(stream, wait).unwrap();
        gate
    }

    /// The log, once this stream has done its work.
    pub fn after(&self, stream: Handle) -> String {
        self.session().synchronize_stream(stream).unwrap();
        self.log()
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }
}
