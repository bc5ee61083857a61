use std::sync::mpsc::channel;
use std::thread;

use super::harness::{Harness, computation};
use crate::Handle;
use crate::error::{Error, Failure};
use crate::streams::NON_BLOCKING;

#[test]
fn a_stream_that_is_held_up_delays_no_other() {
    let cuda = Harness::new();
    let (held, free) = (cuda.stream(0), cuda.stream(0));
    let gate = cuda.hold(held);
    cuda.submit(held, 'a');
    cuda.submit(free, 'b');
    assert_eq!(cuda.after(free), "b");
    assert_eq!(cuda.session().query_stream(held), Err(Error::NOT_READY));
    drop(gate);
    assert_eq!(cuda.after(held), "ba");
    assert_eq!(cuda.session().query_stream(held), Ok(()));
}

#[test]
fn the_legacy_stream_takes_turns_with_blocking_streams_only() {
    let cuda = Harness::new();
    let (first, second, apart) = (cuda.stream(0), cuda.stream(0), cuda.stream(NON_BLOCKING));
    let gate = cuda.hold(first);
    cuda.submit(first, 'a');
    cuda.session().destroy_stream(first).unwrap();
    for (stream, letter) in [(Handle::NULL, 'b'), (second, 'c'), (apart, 'x')] {
        cuda.submit(stream, letter);
    }
    assert_eq!(cuda.after(apart), "x");
    drop(gate);
    assert_eq!(cuda.after(second), "xabc");
}

#[test]
fn a_stream_waits_for_the_record_that_an_event_had_at_the_call() {
    let cuda = Harness::new();
    let (held, waiting, free) = (cuda.stream(0), cuda.stream(0), cuda.stream(0));
    let event = cuda.session().create_event(0).unwrap();
    let gate = cuda.hold(held);
    cuda.submit(held, 'a');
    cuda.session().record_event(event, held, 0).unwrap();
    assert_eq!(cuda.session().elapsed_milliseconds(event, event), Err(Error::NOT_READY));
    cuda.session().wait_for_event(waiting, event, 0).unwrap();
    cuda.session().record_event(event, free, 0).unwrap();
    assert_eq!(cuda.session().query_event(event), Ok(()));
    cuda.submit(waiting, 'b');
    cuda.submit(free, 'x');
    assert_eq!(cuda.after(free), "x");
    drop(gate);
    assert_eq!(cuda.after(waiting), "xab");
}

#[test]
fn a_failure_drops_later_work_tells_callbacks_and_lasts_until_a_reset() {
    let cuda = Harness::new();
    let (stream, error) = (cuda.stream(0), Error::ILLEGAL_ADDRESS);
    let (sender, told) = channel();
    let gate = cuda.hold(stream);
    let failing = computation(move || Err(Failure { error, message: "broken".into() }));
    cuda.session().submit(stream, failing).unwrap();
    cuda.submit(stream, 'a');
    cuda.session().add_callback(stream, move |status| sender.send(status).unwrap()).unwrap();
    assert_eq!(cuda.session().check_fault(), Ok(()));
    drop(gate);
    assert_eq!(cuda.session().synchronize_stream(stream), Err(error));
    assert_eq!(told.recv(), Ok(Err(error)));
    cuda.session().reset().unwrap();
    cuda.submit(Handle::NULL, 'b');
    assert_eq!(cuda.after(Handle::NULL), "b");
}

#[test]
fn a_callback_never_runs_on_the_thread_that_waits_for_it() {
    let cuda = Harness::new();
    let (sender, threads) = channel();
    for sender in vec![sender; 20] {
        let mut session = cuda.session();
        let tell = move |_| sender.send(thread::current().id()).unwrap();
        session.add_callback(Handle::NULL, tell).unwrap();
        session.synchronize_stream(Handle::NULL).unwrap();
    }
    assert_eq!(threads.iter().filter(|&id| id != thread::current().id()).count(), 20);
}

#[test]
fn a_full_queue_makes_the_caller_wait_and_loses_nothing() {
    let cuda = Harness::new();
    let gate = cuda.hold(Handle::NULL);
    let mut count = 1;
    while !cuda.session().queue.is_full() {
        cuda.submit(Handle::NULL, 'a');
        count += 1;
    }
    let mut session = cuda.session();
    drop(gate);
    session.submit(Handle::NULL, cuda.note('a')).unwrap();
    assert!(!session.queue.is_full());
    drop(session);
    assert_eq!(cuda.after(Handle::NULL).len(), count);
}

#[test]
fn the_end_of_the_process_runs_what_is_queued_except_host_functions() {
    let cuda = Harness::new();
    let (sender, calls) = channel();
    let gate = cuda.hold(Handle::NULL);
    cuda.session().add_callback(Handle::NULL, move |_| sender.send(()).unwrap()).unwrap();
    cuda.submit(Handle::NULL, 'a');
    thread::scope(|scope| {
        scope.spawn(|| cuda.driver.finish());
        assert!(calls.recv().is_err());
        drop(gate);
    });
    assert_eq!(cuda.log(), "a");
}
