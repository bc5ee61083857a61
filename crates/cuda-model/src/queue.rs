//! The commands that have not ended, as one dependency graph for all streams.
//!
//! Each command counts the commands that it still waits for, and is ready when that count is zero, as
//! in Kahn's algorithm. A stream is only a rule for choosing dependencies: a command waits for the tail
//! of its own stream, and of those that [`StreamId::waits_for`] names.
//!
//! Invariants: a command is in the queue exactly until it has ended, so an id that is absent needs no
//! waiting for. A stream's tail depends, directly or not, on everything else in that stream. Whatever
//! is ready and not taken is in `ready` or in `bookkeeping`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use crate::command::{Bookkeeping, Command};
use crate::handle::Handle;
use crate::streams::{CommandId, StreamId};

/// The weight at which calls wait, as they do on a GPU from about 1,000 launches in one stream.
const CAPACITY: usize = 16 << 10;

#[derive(Default)]
pub struct Queue {
    entries: BTreeMap<CommandId, Entry>,
    next_id: u64,
    ready: BTreeSet<CommandId>,
    bookkeeping: Vec<CommandId>,
    /// For the streams that hold anything.
    tails: BTreeMap<Handle, (StreamId, CommandId)>,
    weight: usize,
    undecided: usize,
    /// A thread waits for half of the capacity to be free.
    is_room_awaited: bool,
    /// Something has happened that a thread waits for.
    has_news: bool,
}

struct Entry {
    /// `None` while it runs.
    command: Option<Command>,
    stream: StreamId,
    /// It is or was its stream's tail, as a graph's nodes never are.
    is_tail: bool,
    blockers: usize,
    dependents: Vec<CommandId>,
    weight: usize,
    is_undecided: bool,
    is_awaited: bool,
}

impl Queue {
    /// Adds a command that waits only for `after`.
    pub fn push(&mut self, stream: StreamId, command: Command, after: &[CommandId]) -> CommandId {
        let id = CommandId(self.next_id);
        self.next_id += 1;
        let (weight, is_undecided) = (command.weight(), command.is_undecided());
        self.weight += weight;
        self.undecided += usize::from(is_undecided);
        let entry = Entry {
            command: None,
            stream,
            is_tail: false,
            blockers: 0,
            dependents: Vec::new(),
            weight,
            is_undecided,
            is_awaited: false,
        };
        self.entries.insert(id, entry);
        self.put_back(id, command, after);
        id
    }

    /// Gives a command that was taken more to do, once `after` have ended. Its dependents go on waiting.
    pub fn put_back(&mut self, id: CommandId, command: Command, after: &[CommandId]) {
        let mut blockers = 0;
        for blocker in after {
            if let Some(blocker) = self.entries.get_mut(blocker) {
                blocker.dependents.push(id);
                blockers += 1;
            }
        }
        let entry = self.entry(id);
        (entry.command, entry.blockers) = (Some(command), blockers);
        if blockers == 0 {
            self.make_ready(id);
        }
    }

    /// Makes later work in its stream wait for this command.
    pub fn set_tail(&mut self, id: CommandId) {
        let entry = self.entry(id);
        entry.is_tail = true;
        let stream = entry.stream;
        self.tails.insert(stream.handle, (stream, id));
    }

    /// Adds a command at the end of a stream. It waits for `also_after` too.
    pub fn append(
        &mut self,
        stream: StreamId,
        command: Command,
        also_after: &[CommandId],
    ) -> CommandId {
        let mut after = self.predecessors(stream);
        after.extend(also_after);
        let id = self.push(stream, command, &after);
        self.set_tail(id);
        id
    }

    /// What new work in this stream must wait for.
    pub fn predecessors(&self, stream: StreamId) -> Vec<CommandId> {
        self.tails(|other| stream.waits_for(other))
    }

    /// Once these have ended, so has all that the chosen streams hold now.
    pub fn tails(&self, is_chosen: impl Fn(StreamId) -> bool) -> Vec<CommandId> {
        self.tails.values().filter(|(stream, _)| is_chosen(*stream)).map(|&(_, id)| id).collect()
    }

    pub fn holds_any(&self, ids: &[CommandId]) -> bool {
        ids.iter().any(|id| self.entries.contains_key(id))
    }

    /// Whether `target` is sure to depend on `id`, or to be it.
    pub fn leads_to(&self, id: CommandId, target: CommandId) -> bool {
        let (Some(first), Some(last)) = (self.entries.get(&id), self.entries.get(&target)) else {
            return false;
        };
        last.is_tail && id <= target && first.stream == last.stream
    }

    /// Oldest first, and without bookkeeping.
    pub fn ready(&self) -> impl Iterator<Item = (CommandId, &Command)> {
        self.ready.iter().filter_map(|&id| Some((id, self.entries[&id].command.as_ref()?)))
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// Takes a ready command to run it. It stays in the queue until [`Queue::finish`].
    pub fn take(&mut self, id: CommandId) -> (StreamId, Command) {
        self.ready.remove(&id);
        let entry = self.entry(id);
        (entry.stream, entry.command.take().expect("a command is taken once"))
    }

    pub fn take_bookkeeping(&mut self) -> Option<(CommandId, Bookkeeping)> {
        let id = self.bookkeeping.pop()?;
        let (_, Command::Bookkeeping(bookkeeping)) = self.take(id) else {
            unreachable!("the list holds nothing else")
        };
        Some((id, bookkeeping))
    }

    pub fn finish(&mut self, id: CommandId) {
        let entry = self.entries.remove(&id).expect("a command ends once");
        self.weight -= entry.weight;
        self.undecided -= usize::from(entry.is_undecided);
        let has_room = self.is_half_empty() && mem::take(&mut self.is_room_awaited);
        self.has_news |= entry.is_awaited || has_room;
        if self.tails.get(&entry.stream.handle).is_some_and(|&(_, tail)| tail == id) {
            self.tails.remove(&entry.stream.handle);
        }
        for id in entry.dependents {
            let dependent = self.entry(id);
            dependent.blockers -= 1;
            if dependent.blockers == 0 {
                self.make_ready(id);
            }
        }
    }

    /// Makes markers of the host functions that have not begun. Returns whether a kernel was queued
    /// after one of them.
    pub fn drop_host_functions(&mut self) -> bool {
        let (mut dropped, mut is_kernel_after) = (Vec::new(), false);
        for (&id, entry) in &mut self.entries {
            match &mut entry.command {
                Some(command) if command.calls_host() => {
                    *command = Command::MARKER;
                    dropped.push(id);
                }
                Some(Command::Kernel(_) | Command::Branch(_)) => {
                    is_kernel_after |= !dropped.is_empty()
                }
                _ => {}
            }
        }
        self.bookkeeping.extend(dropped.into_iter().filter(|id| self.ready.remove(id)));
        is_kernel_after
    }

    /// Whether the profile's filter has yet to count an earlier launch.
    pub fn has_undecided(&self) -> bool {
        self.undecided > 0
    }

    pub fn is_full(&self) -> bool {
        self.weight >= CAPACITY
    }

    pub fn is_half_empty(&self) -> bool {
        self.weight <= CAPACITY / 2
    }

    /// Makes it news when one of these ends. Waking threads for every command would cost more than a
    /// small launch does.
    pub fn watch(&mut self, ids: &[CommandId]) {
        for id in ids {
            self.entries.entry(*id).and_modify(|entry| entry.is_awaited = true);
        }
    }

    /// Makes it news when the queue is half empty.
    pub fn watch_room(&mut self) {
        self.is_room_awaited = true;
    }

    pub fn take_news(&mut self) -> bool {
        mem::take(&mut self.has_news)
    }

    fn make_ready(&mut self, id: CommandId) {
        match self.entry(id).command {
            Some(Command::Bookkeeping(_)) => self.bookkeeping.push(id),
            _ => drop(self.ready.insert(id)),
        }
    }

    fn entry(&mut self, id: CommandId) -> &mut Entry {
        self.entries.get_mut(&id).expect("the command has not ended")
    }
}
