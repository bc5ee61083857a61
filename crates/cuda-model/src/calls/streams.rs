//! Making streams, putting work in them, and waiting for them.

use crate::attributes::{self, PRIORITY, Value};
use crate::command::Command;
use crate::error::{Result, Status, require};
use crate::handle::Handle;
use crate::memory::WordOperation;
use crate::session::Session;
use crate::state::State;
use crate::streams::{CommandId, NON_BLOCKING, Stream, StreamKind};
use crate::thread;
use crate::work::Work;

const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);

impl Session {
    /// The current context's default streams are made on demand.
    pub fn stream(&mut self, handle: Handle) -> Result<&mut Stream> {
        let (user, kind) = match handle {
            Handle::NULL if !self.call.is_per_thread => (LEGACY, StreamKind::Legacy),
            Handle::NULL | PER_THREAD => (thread::id(), StreamKind::Blocking),
            LEGACY => (LEGACY, StreamKind::Legacy),
            _ => return self.streams.get_mut(handle),
        };
        let context = self.current()?;
        let State { contexts, streams, .. } = &mut **self;
        let key = *contexts.get(context)?.default_streams.entry(user).or_insert_with(|| {
            let stream = Stream::new(context, kind);
            streams.0.entry(stream.handle()).or_insert(stream).handle()
        });
        streams.get_mut(key)
    }

    pub fn create_stream(&mut self, flags: u32, priority: i32) -> Result<Handle> {
        require(flags <= NON_BLOCKING)?;
        let kind =
            if flags == NON_BLOCKING { StreamKind::NonBlocking } else { StreamKind::Blocking };
        let mut stream = Stream::new(self.current()?, kind);
        stream.attributes.set(self.gpu(), PRIORITY, attributes::value_of(priority as u32))?;
        Ok(self.streams.0.entry(stream.handle()).or_insert(stream).handle())
    }

    /// What it holds still runs.
    pub fn destroy_stream(&mut self, stream: Handle) -> Status {
        self.abandon_capture_from(stream);
        self.streams.remove(stream).map(drop)
    }

    pub(crate) fn destroy_streams_of(&mut self, context: Handle) {
        let owned = self.streams.0.iter().filter(|(_, stream)| stream.context() == context);
        for stream in owned.map(|(&handle, _)| handle).collect::<Vec<_>>() {
            self.destroy_stream(stream).unwrap_or_default();
        }
    }

    pub fn set_stream_attribute(&mut self, stream: Handle, id: u32, value: Value) -> Status {
        let gpu = self.gpu();
        self.stream(stream)?.attributes.set(gpu, id, value)
    }

    /// Queues the work, unless the stream is being captured into a graph.
    pub fn submit(&mut self, stream: Handle, work: Work) -> Status {
        let is_launch = matches!(work, Work::Kernel(_) | Work::Compute(_));
        match self.queue_or_capture(stream, work)? {
            Some(id) if is_launch => self.wait_if_blocking(id),
            _ => Ok(()),
        }
    }

    /// `None` if the work was captured.
    pub(crate) fn queue_or_capture(
        &mut self,
        stream: Handle,
        work: Work,
    ) -> Result<Option<CommandId>> {
        self.make_room();
        if self.capture_of(stream)?.is_some() {
            return self.capture(stream, work).map(|()| None);
        }
        let stream = self.stream(stream)?.id;
        self.announce_caller();
        self.append(stream, work).map(Some)
    }

    pub fn operate_on_words(&mut self, stream: Handle, operations: Vec<WordOperation>) -> Status {
        operations.iter().try_for_each(|operation| self.check_word(operation.word()))?;
        self.submit(stream, Work::Words(operations))
    }

    pub fn add_callback(
        &mut self,
        stream: Handle,
        callback: impl FnOnce(Status) + Send + 'static,
    ) -> Status {
        self.make_room();
        let stream = self.uncaptured_stream(stream)?.id;
        self.queue.append(stream, Command::Callback(Box::new(callback)), &[]);
        Ok(())
    }

    pub fn synchronize_stream(&mut self, stream: Handle) -> Status {
        let pending = self.pending_in(stream)?;
        self.wait(&pending)?;
        self.catch_up()
    }

    pub fn query_stream(mut self, stream: Handle) -> Status {
        let pending = self.pending_in(stream)?;
        self.query_and_yield(&pending)
    }

    /// Programs query in a tight loop, which must leave the lock and a core to the work.
    pub(crate) fn query_and_yield(mut self, commands: &[CommandId]) -> Status {
        let status = self.query(commands);
        drop(self);
        status.inspect_err(|_| std::thread::yield_now())
    }

    /// The legacy stream answers for the blocking ones too, but none of those does for it.
    fn pending_in(&mut self, stream: Handle) -> Result<Vec<CommandId>> {
        self.catch_up()?;
        let stream = self.uncaptured_stream(stream)?.id;
        self.check_uncaptured()?;
        let is_legacy = stream.kind == StreamKind::Legacy;
        Ok(self.queue.tails(|other| other == stream || is_legacy && stream.waits_for(other)))
    }
}
