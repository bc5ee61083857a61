//! Turning work into commands, and doing those that need no thread.
//!
//! Whatever a later call may ask about changes here, at the call: allocations, the record of an event,
//! and a launch's place in the profile. A graph is flattened into one command for each node, with its
//! edges as their dependencies. Only the bodies of conditional nodes are queued later, when chosen.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use device::Ticket;

use super::objects::State;
use crate::command::{Bookkeeping, Branch, Command, QueuedKernel};
use crate::error::{Error, Failure, Result, require, require_or};
use crate::graphs::{FREE_ON_LAUNCH, Instance};
use crate::handle::Handle;
use crate::memory::MemoryKind;
use crate::streams::{CommandId, Record, StreamId};
use crate::work::{ConditionalKind, KernelCall, Work};

impl State {
    /// Puts work at the end of a stream.
    pub(crate) fn append(&mut self, stream: StreamId, work: Work) -> Result<CommandId> {
        let id = self.enqueue(stream, work, self.queue.predecessors(stream), None)?;
        self.queue.set_tail(id);
        Ok(id)
    }

    /// Queues work that waits only for `after`. A kernel takes a new ticket unless it is given one.
    pub(crate) fn enqueue(
        &mut self,
        stream: StreamId,
        work: Work,
        mut after: Vec<CommandId>,
        ticket: Option<&Ticket>,
    ) -> Result<CommandId> {
        let command = match work {
            Work::Kernel(call) => self.kernel_command(call, ticket)?,
            Work::Compute(computation) => Command::Compute(computation),
            Work::Copy(transfer) => Command::Copy(self.checked_transfer(transfer)?, None),
            Work::Fill(fill) => self.check_fill(&fill).map(|()| Command::Fill(fill))?,
            Work::Words(operations) => Command::Words(operations),
            Work::Host(call) => Command::HostFunction(call),
            Work::Allocate(buffer) => Command::Bookkeeping(self.allocate_in_graph(buffer)?),
            Work::Free(address) => Command::Bookkeeping(self.release(address, is_of_graph)?),
            Work::WaitEvent(event) => {
                after.extend(self.events.get(event)?.command());
                Command::MARKER
            }
            Work::RecordEvent(event) => {
                let (event, time) = (self.events.get_mut(event)?, Arc::default());
                let command = Command::Bookkeeping(Bookkeeping::Timestamp(Arc::clone(&time)));
                let id = self.queue.push(stream, command, &after);
                event.last = Record::Queued(id, time);
                return Ok(id);
            }
            // The graphs within a node are queued from the instance that holds it.
            Work::Empty | Work::Graph(_) | Work::Conditional(_) => Command::MARKER,
        };
        Ok(self.queue.push(stream, command, &after))
    }

    fn kernel_command(&mut self, call: KernelCall, ticket: Option<&Ticket>) -> Result<Command> {
        // A graph can outlast the code of its kernels.
        let is_loaded = self.modules.get(call.module).is_ok_and(|it| it.context == call.context);
        require_or(is_loaded, Error::INVALID_HANDLE)?;
        let environment = self.device.environment(call.context.0, &call.kernel);
        let mut ticket = self.ticket_or_new(ticket);
        // Nobody knows yet how many launches a conditional node will make. Those behind it are counted
        // as they start, so that the filter still sees them all in order.
        if !self.queue.has_undecided() {
            self.ensure_recorded(self.device.launcher.choose(&call.kernel, &mut ticket));
        }
        Ok(Command::Kernel(Box::new(QueuedKernel { call, environment, ticket })))
    }

    fn ticket_or_new(&self, ticket: Option<&Ticket>) -> Ticket {
        ticket.cloned().unwrap_or_else(|| self.device.launcher.ticket())
    }

    /// Puts a launch of an instantiated graph at the end of a stream.
    pub(crate) fn append_graph(&mut self, stream: StreamId, handle: Handle) -> Result<CommandId> {
        let executable = self.graphs.executable(handle)?;
        let (instance, flags) = (executable.instance.clone(), executable.flags);
        let earlier = Vec::from_iter(executable.last_launch);
        let stale = self.still_allocated(&instance)?;
        require(stale.is_empty() || flags & FREE_ON_LAUNCH != 0)?;
        for address in stale {
            let close = self.release(address, is_of_graph)?;
            self.queue.append(stream, Command::Bookkeeping(close), &earlier);
        }
        let begin = Command::Bookkeeping(Bookkeeping::BeginGraph(instance.clone()));
        let begin = self.queue.append(stream, begin, &earlier);
        let (nodes, status) = self.flatten(stream, &instance, &[begin], None);
        let end = Command::Bookkeeping(Bookkeeping::EndGraph { _instance: instance });
        let end = self.queue.append(stream, end, &nodes);
        self.graphs.executable(handle)?.last_launch = Some(end);
        status.map(|()| end)
    }

    /// What a launch would allocate again. Fails if it would free what is not allocated.
    fn still_allocated(&mut self, instance: &Instance) -> Result<Vec<u64>> {
        let (mut allocated, mut freed) = (BTreeSet::new(), BTreeSet::new());
        for node in instance.with_inner().into_iter().flat_map(|instance| &instance.nodes) {
            match &node.work {
                Work::Allocate(buffer) => allocated.insert(buffer.address()),
                Work::Free(address) => freed.insert(*address),
                _ => continue,
            };
        }
        let mut is_allocated = |address: &u64| self.allocations.starting_at(*address).is_some();
        require(freed.difference(&allocated).all(&mut is_allocated))?;
        Ok(allocated.into_iter().filter(is_allocated).collect())
    }

    /// Queues the nodes in topological order, up to one that fails. Returns what was queued either way.
    fn flatten(
        &mut self,
        stream: StreamId,
        instance: &Instance,
        before: &[CommandId],
        ticket: Option<&Ticket>,
    ) -> (Vec<CommandId>, Result<()>) {
        let mut ids = vec![None; instance.nodes.len()];
        let status = instance.order.iter().try_for_each(|&index| {
            let node = &instance.nodes[index];
            let mut after = match node.dependencies[..] {
                [] => before.to_vec(),
                _ => node.dependencies.iter().filter_map(|&dependency| ids[dependency]).collect(),
            };
            let (command, status) = match &node.work {
                _ if !node.is_enabled => (Command::MARKER, Ok(())),
                Work::Graph(_) => {
                    let (inner, status) = self.flatten(stream, &node.inner[0], &after, ticket);
                    after.extend(inner);
                    (Command::MARKER, status)
                }
                Work::Conditional(conditional) => {
                    let (conditional, bodies) = (conditional.clone(), node.inner.clone());
                    let ticket = self.ticket_or_new(ticket);
                    (Command::Branch(Branch { conditional, bodies, ticket }), Ok(()))
                }
                work => {
                    ids[index] = Some(self.enqueue(stream, work.clone(), after, ticket)?);
                    return Ok(());
                }
            };
            ids[index] = Some(self.queue.push(stream, command, &after));
            status
        });
        (ids.into_iter().flatten().collect(), status)
    }

    /// Queues the body that the condition chooses, and puts the command back to wait for it.
    pub(crate) fn take_branch(&mut self, id: CommandId, stream: StreamId, branch: Branch) {
        let value = self.device.launcher.conditions.get(branch.conditional.condition.0);
        let Some(body) = branch.bodies.get(branch.conditional.body_for(value)) else {
            return self.queue.finish(id);
        };
        let (nodes, status) = self.flatten(stream, body, &[], Some(&branch.ticket));
        if let Err(error) = status {
            let message = "the body of a conditional node uses memory or code that is gone".into();
            self.fail(stream.context, Failure { error, message });
        }
        let is_loop = branch.conditional.kind == ConditionalKind::While;
        self.queue.put_back(
            id,
            if is_loop { Command::Branch(branch) } else { Command::MARKER },
            &nodes,
        );
    }

    /// Does all the bookkeeping whose turn has come.
    pub(crate) fn settle(&mut self) {
        while let Some((id, bookkeeping)) = self.queue.take_bookkeeping() {
            self.keep_books(bookkeeping);
            self.queue.finish(id);
        }
    }

    pub(crate) fn keep_books(&mut self, bookkeeping: Bookkeeping) {
        match bookkeeping {
            Bookkeeping::Marker | Bookkeeping::EndGraph { .. } => {}
            Bookkeeping::Timestamp(time) => drop(time.get_or_init(Instant::now)),
            Bookkeeping::Open(buffer) => self.device.memory.open(buffer),
            Bookkeeping::Close { address, .. } => {
                self.device.memory.free(address);
                // A graph keeps the addresses for its next launch, but not what they hold.
                self.graphs.reservations.holding(address).inspect(|buffer| buffer.discard());
            }
            Bookkeeping::BeginGraph(instance) => {
                let instances = instance.with_inner();
                for &(condition, value) in instances.iter().flat_map(|it| &it.default_conditions) {
                    self.device.launcher.conditions.set(condition.0, value);
                }
            }
        }
    }
}

fn is_of_graph(kind: MemoryKind) -> bool {
    kind == MemoryKind::Graph
}
