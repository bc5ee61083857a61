use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::harness::{Harness, computation};
use crate::Handle;
use crate::error::Error;
use crate::graphs::Edge;
use crate::work::Work;

fn add(cuda: &Harness, graph: Handle, after: &[Handle], work: Work) -> Handle {
    cuda.session().graphs.add_node(graph, after.to_vec(), work).unwrap()
}

#[test]
fn nodes_follow_their_edges_and_a_launch_keeps_what_it_was_given() {
    let cuda = Harness::new();
    let graph = cuda.session().graphs.create();
    let [last, first] = ['b', 'a'].map(|letter| add(&cuda, graph, &[], cuda.note(letter)));
    cuda.session().graphs.add_edges(graph, vec![Edge { from: first, to: last, data: 0 }]).unwrap();
    let executable = cuda.session().graphs.instantiate(graph, 0).unwrap();

    let (held, other) = (cuda.stream(0), cuda.stream(0));
    let gate = cuda.hold(held);
    cuda.session().launch_graph(executable, held).unwrap();
    cuda.session().change_node(Some(executable), first, cuda.note('x')).unwrap();
    cuda.session().launch_graph(executable, other).unwrap();
    cuda.session().graphs.destroy_executable(executable).unwrap();
    drop(gate);
    assert_eq!(cuda.after(other), "abxb");
}

#[test]
fn a_loop_runs_its_body_until_the_condition_is_cleared() {
    let cuda = Harness::new();
    let graph = cuda.session().graphs.create();
    let condition = cuda.session().graphs.create_condition(graph, Some(1)).unwrap();
    let conditional = cuda.session().graphs.conditional(condition, 1, 1).unwrap();
    let (launcher, trips_left) = (cuda.driver.launcher.clone(), AtomicU32::new(2));
    let count = computation(move || {
        launcher.conditions.set(condition.0, trips_left.fetch_sub(1, Relaxed));
        Ok(())
    });
    for work in [cuda.note('a'), count] {
        add(&cuda, conditional.graphs[0], &[], work);
    }
    let node = add(&cuda, graph, &[], Work::Conditional(conditional));
    add(&cuda, graph, &[node], cuda.note('z'));
    let executable = cuda.session().graphs.instantiate(graph, 0).unwrap();
    cuda.session().launch_graph(executable, Handle::NULL).unwrap();
    assert_eq!(cuda.after(Handle::NULL), "aaaz");
}

#[test]
fn captured_work_runs_only_when_its_graph_is_launched() {
    let cuda = Harness::new();
    let stream = cuda.stream(0);
    cuda.session().begin_capture(stream, Handle::NULL, Vec::new(), 0).unwrap();
    cuda.submit(stream, 'a');
    let graph = cuda.session().end_capture(stream).unwrap().unwrap();
    assert_eq!(cuda.after(stream), "");
    let executable = cuda.session().graphs.instantiate(graph, 0).unwrap();
    cuda.session().launch_graph(executable, stream).unwrap();
    assert_eq!(cuda.after(stream), "a");
}

#[test]
fn waiting_for_a_capturing_stream_invalidates_the_capture() {
    let cuda = Harness::new();
    let stream = cuda.stream(0);
    cuda.session().begin_capture(stream, Handle::NULL, Vec::new(), 0).unwrap();
    assert_eq!(cuda.session().synchronize_stream(stream), Err(Error::CAPTURE_UNSUPPORTED));
    assert_eq!(cuda.session().end_capture(stream), Ok(Err(Error::CAPTURE_INVALIDATED)));
}
