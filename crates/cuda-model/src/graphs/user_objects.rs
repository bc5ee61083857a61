//! The program's own objects, which graphs keep alive by counted references.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;

use crate::error::{Error, Status, require};
use crate::handle::Handle;

pub struct UserObject {
    pub destroy: extern "C" fn(u64),
    pub data: u64,
}

/// What one holder has: the program, a graph or an instance.
#[derive(Clone, Default)]
pub struct References(BTreeMap<Handle, (Arc<UserObject>, u64)>);

impl Drop for UserObject {
    /// On another thread, as on a GPU: the destructor may need a lock that this one holds.
    fn drop(&mut self) {
        let (destroy, data) = (self.destroy, self.data);
        thread::spawn(move || destroy(data));
    }
}

impl References {
    pub fn get(&self, handle: Handle) -> Option<Arc<UserObject>> {
        Some(self.0.get(&handle)?.0.clone())
    }

    pub fn retain(&mut self, handle: Handle, object: Arc<UserObject>, count: u32) -> Status {
        require(count as i32 > 0)?;
        self.0.entry(handle).or_insert((object, 0)).1 += u64::from(count);
        Ok(())
    }

    pub fn release(&mut self, handle: Handle, count: u32) -> Status {
        let (_, held) = self.0.get_mut(&handle).ok_or(Error::INVALID_VALUE)?;
        require((1..=*held).contains(&count.into()))?;
        *held -= u64::from(count);
        if *held == 0 {
            self.0.remove(&handle);
        }
        Ok(())
    }
}
