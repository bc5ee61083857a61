//! The attributes of launches, kernel nodes and streams. Those kept here change only how fast a GPU
//! runs, so they are checked and can be read back, but nothing else heeds them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use device::Gpu;
use profile::Dim3;

use crate::error::{Status, require};

/// From the greatest to the least.
pub const PRIORITIES: RangeInclusive<i32> = -5..=0;

// `cudaLaunchAttributeID`
pub const ACCESS_POLICY_WINDOW: u32 = 1;
pub const COOPERATIVE: u32 = 2;
pub const SYNCHRONIZATION_POLICY: u32 = 3;
pub const CLUSTER_SIZE: u32 = 4;
pub const CLUSTER_SCHEDULING: u32 = 5;
pub const PROGRAMMATIC_EVENT: u32 = 7;
pub const PRIORITY: u32 = 8;
pub const SYNC_DOMAIN_MAP: u32 = 9;
pub const SYNC_DOMAIN: u32 = 10;
pub const COMPLETION_EVENT: u32 = 12;
pub const DEVICE_UPDATABLE: u32 = 13;
pub const CARVEOUT: u32 = 14;
pub const NVLINK_SCHEDULING: u32 = 16;

pub const OF_STREAMS: [u32; 5] =
    [ACCESS_POLICY_WINDOW, SYNCHRONIZATION_POLICY, PRIORITY, SYNC_DOMAIN_MAP, SYNC_DOMAIN];

pub const OF_NODES: [u32; 9] = [
    ACCESS_POLICY_WINDOW,
    COOPERATIVE,
    CLUSTER_SIZE,
    CLUSTER_SCHEDULING,
    PRIORITY,
    SYNC_DOMAIN_MAP,
    SYNC_DOMAIN,
    DEVICE_UPDATABLE,
    CARVEOUT,
];

/// `cudaLaunchAttributeValue`, a union.
pub type Value = [u32; 16];

#[derive(Clone, Default)]
pub struct Attributes(BTreeMap<u32, Value>);

pub fn value_of(word: u32) -> Value {
    std::array::from_fn(|index| if index == 0 { word } else { 0 })
}

/// The size of cluster that a launch's attributes name. All zeros name none.
pub fn cluster_in(given: &[(u32, Value)]) -> Option<Dim3> {
    let &(_, [x, y, z, ..]) = given.iter().rfind(|&&(id, _)| id == CLUSTER_SIZE)?;
    ([x, y, z] != [0; 3]).then_some(Dim3([x, y, z]))
}

/// The pointer or size that starts at this word.
pub fn wide(value: &Value, word: usize) -> u64 {
    u64::from(value[word + 1]) << 32 | u64::from(value[word])
}

impl Attributes {
    pub fn get(&self, id: u32) -> Value {
        let default = match id {
            SYNCHRONIZATION_POLICY => u32::MAX,
            CLUSTER_SCHEDULING => 1,
            // A byte each: the default domain is 0, and the remote one 1.
            SYNC_DOMAIN_MAP => 0x100,
            _ => 0,
        };
        self.0.get(&id).copied().unwrap_or(value_of(default))
    }

    pub fn set(&mut self, gpu: &Gpu, id: u32, mut value: Value) -> Status {
        match id {
            ACCESS_POLICY_WINDOW => {
                let most = gpu.attribute_named("MaxAccessPolicyWindowSize").unwrap_or(0);
                let (bytes, hit_ratio) = (wide(&value, 2), f32::from_bits(value[4]));
                require(bytes <= most as u64 && (0.0..=1.0).contains(&hit_ratio))?;
            }
            PRIORITY => {
                value[0] = (value[0] as i32).clamp(*PRIORITIES.start(), *PRIORITIES.end()) as u32;
            }
            _ => {}
        }
        self.0.insert(id, value);
        Ok(())
    }

    pub fn priority(&self) -> i32 {
        self.get(PRIORITY)[0] as i32
    }

    /// Takes those of a stream that a launch has not set itself.
    pub fn inherit(&mut self, stream: &Attributes) {
        for (&id, &value) in &stream.0 {
            self.0.entry(id).or_insert(value);
        }
    }
}
