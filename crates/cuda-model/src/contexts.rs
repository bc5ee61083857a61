//! Which contexts exist, and the settings of each.
//!
//! A context owns its memory, streams, events and modules, which end with it. Libraries, graphs, pools
//! with their memory, and virtual memory belong to none.
//!
//! The primary context keeps its handle through all of its lives. Its users are counted apart from
//! it, since a reset ends it without releasing it. The runtime API is one user, for all threads.

use std::collections::BTreeMap;

use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::Handle;
use crate::thread;

pub const PRIMARY: Handle = Handle(0x10);

const SCHEDULING_FLAGS: u32 = 0x07;

#[derive(Default)]
pub struct Context {
    /// Made when it is first asked for.
    pub id: Option<Handle>,
    pub flags: u32,
    pub cache_preference: u32,
    /// The limits that mean nothing to the simulator, where the program has set them.
    pub inert_limits: BTreeMap<u32, u64>,
    /// The streams that stand behind the legacy stream and each thread's own.
    pub default_streams: BTreeMap<Handle, Handle>,
    /// Calls of `cuCtxAttach` that no `cuCtxDetach` has undone.
    pub attachments: u32,
}

#[derive(Default)]
pub struct Contexts {
    live: BTreeMap<Handle, Context>,
    /// What the primary context starts with.
    primary_flags: u32,
    primary_users: u32,
    runtime_is_user: bool,
}

/// There is one device.
pub fn check_ordinal(ordinal: i32) -> Status {
    require_or(ordinal == 0, Error::INVALID_DEVICE)
}

/// For calls that work without a current context.
pub fn current_or_primary() -> Handle {
    thread::context().unwrap_or(PRIMARY)
}

fn check_flags(flags: u32) -> Status {
    require(flags <= 0xff && (flags & SCHEDULING_FLAGS).count_ones() <= 1)
}

impl Contexts {
    pub fn is_live(&self, context: Handle) -> bool {
        self.live.contains_key(&context)
    }

    pub fn get(&mut self, context: Handle) -> Result<&mut Context> {
        self.live.get_mut(&context).ok_or(Error::CONTEXT_DESTROYED)
    }

    pub fn create(&mut self, flags: u32) -> Result<Handle> {
        check_flags(flags)?;
        let context = Handle::new();
        self.live.insert(context, Context { flags, ..Context::default() });
        Ok(context)
    }

    pub(crate) fn remove(&mut self, context: Handle) {
        self.live.remove(&context);
        if context == PRIMARY {
            self.primary_flags = 0;
        }
    }

    pub fn primary_flags(&self) -> u32 {
        self.live.get(&PRIMARY).map_or(self.primary_flags, |primary| primary.flags)
    }

    pub fn set_flags(&mut self, context: Handle, flags: u32) -> Status {
        check_flags(flags)?;
        match self.get(context) {
            Ok(live) => live.flags = flags,
            Err(_) if context == PRIMARY => self.primary_flags = flags,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn start_primary(&mut self) {
        let flags = self.primary_flags;
        self.live.entry(PRIMARY).or_insert_with(|| Context { flags, ..Context::default() });
    }

    pub fn retain_primary(&mut self) {
        self.primary_users += 1;
        self.start_primary();
    }

    /// Returns whether that was its last user, so that it must end.
    pub(crate) fn release_primary(&mut self) -> Result<bool> {
        self.primary_users = self.primary_users.checked_sub(1).ok_or(Error::INVALID_CONTEXT)?;
        self.runtime_is_user &= self.primary_users > 0;
        Ok(self.primary_users == 0)
    }

    pub fn retain_for_runtime(&mut self) {
        self.primary_users += u32::from(!std::mem::replace(&mut self.runtime_is_user, true));
        self.start_primary();
    }

    pub(crate) fn release_for_runtime(&mut self) {
        self.primary_users -= u32::from(std::mem::take(&mut self.runtime_is_user));
    }
}
