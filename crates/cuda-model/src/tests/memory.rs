use super::harness::Harness;
use crate::error::Error;
use crate::memory::pools::Class;
use crate::memory::{Comparison, MemoryKind, Region, SourceOrder, Transfer, Word, WordOperation};
use crate::{Handle, Host};

const PAGEABLE: u64 = 0x1000;

fn word_copy(to: u64, from: u64) -> Transfer {
    Transfer::linear(Region::row(to, false), Region::row(from, false), 4)
}

#[test]
fn a_pageable_source_is_read_at_the_call_and_a_pinned_one_in_its_turn() {
    let cuda = Harness::new();
    let device = cuda.session().allocate(8, MemoryKind::Device).unwrap();
    let pinned = cuda.session().allocate(4, MemoryKind::Pinned { flags: 0 }).unwrap();
    let gate = cuda.hold(Handle::NULL);
    for (to, from) in [(device, PAGEABLE), (device + 4, pinned)] {
        cuda.host.store(from, 4, 1);
        cuda.session().copy_in_stream(word_copy(to, from), Handle::NULL).unwrap();
        cuda.host.store(from, 4, 2);
    }
    drop(gate);
    cuda.session().copy_in_stream(word_copy(PAGEABLE, device), Handle::NULL).unwrap();
    assert_eq!((cuda.host.load(PAGEABLE, 4), cuda.host.load(device + 4, 4)), (1, 2));
}

#[test]
fn a_batch_reads_a_source_during_the_call_if_it_is_told_to() {
    let cuda = Harness::new();
    let device = cuda.session().allocate(4, MemoryKind::Device).unwrap();
    let pinned = cuda.session().allocate(4, MemoryKind::Pinned { flags: 0 }).unwrap();
    let (stream, copies) = (cuda.stream(0), [(word_copy(device, pinned), SourceOrder::DuringCall)]);
    cuda.host.store(pinned, 4, 7);
    let mut session = cuda.session();
    session.copy_batch(&copies, stream).unwrap();
    assert_eq!(cuda.host.load(device, 4), 7);
}

#[test]
fn memory_freed_in_a_stream_lasts_until_its_turn() {
    let cuda = Harness::new();
    let stream = cuda.stream(0);
    let pool = cuda.session().pools.current(Class::DEVICE);
    let address = cuda.session().allocate_in_stream(4, pool, stream).unwrap();
    let gate = cuda.hold(stream);
    cuda.session().free_in_stream(address, stream).unwrap();
    assert_eq!(cuda.session().free_in_stream(address, stream), Err(Error::INVALID_VALUE));
    assert!(cuda.session().device.memory.find(address).is_some());
    drop(gate);
    cuda.after(stream);
    assert!(cuda.session().device.memory.find(address).is_none());
}

#[test]
fn a_copy_of_memory_that_another_stream_has_freed_is_a_fault() {
    let cuda = Harness::new();
    let (late, early) = (cuda.stream(0), cuda.stream(0));
    let address = cuda.session().allocate(8, MemoryKind::Device).unwrap();
    let gate = cuda.hold(late);
    cuda.session().copy_in_stream(word_copy(address, address + 4), late).unwrap();
    cuda.session().free_in_stream(address, early).unwrap();
    drop(gate);
    assert_eq!(cuda.session().synchronize_stream(late), Err(Error::ILLEGAL_ADDRESS));
}

#[test]
fn a_stream_waits_for_a_word_that_a_later_one_writes() {
    let cuda = Harness::new();
    let (reader, writer) = (cuda.stream(0), cuda.stream(0));
    let word = Word { address: cuda.session().allocate(4, MemoryKind::Device).unwrap(), bytes: 4 };
    let wait = WordOperation::Wait(word, Comparison::AtLeast, 3);
    cuda.session().operate_on_words(reader, vec![wait]).unwrap();
    cuda.submit(reader, 'b');
    cuda.submit(writer, 'a');
    cuda.session().operate_on_words(writer, vec![WordOperation::Write(word, 4)]).unwrap();
    assert_eq!(cuda.after(reader), "ab");
}
