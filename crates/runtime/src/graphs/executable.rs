//! Instantiated graphs.

use std::collections::{BTreeMap, BTreeSet};

use super::Graphs;
use crate::error::{Error, Result, Status, require, require_or};
use crate::ffi::Out;
use crate::state::{Handle, context};
use crate::work::{Work, perform_all};

const TOPOLOGY_CHANGED: u64 = 2;
const NODE_TYPE_CHANGED: u64 = 3;

pub struct Executable {
    flags: u64,
    steps: Vec<Step>,
    default_conditions: Vec<(Handle, u32)>,
}

pub struct Step {
    /// In the graph that was instantiated.
    node: Handle,
    pub work: Work,
    dependency_count: usize,
    is_enabled: bool,
}

/// `cudaGraphInstantiateParams`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Instantiation {
    flags: u64,
    upload_stream: Handle,
    failed_node: Handle,
    result: u32,
}

impl Graphs {
    /// Of the nodes that are ready, the one that was added first comes next.
    fn steps(&self, graph: Handle) -> Result<Vec<Step>> {
        let (mut awaited, mut dependents) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (handle, node) in self.nodes_of(graph)? {
            awaited.insert(handle, node.dependencies.len());
            for &dependency in &node.dependencies {
                dependents.entry(dependency).or_default().push(handle);
            }
        }
        let mut ready: BTreeSet<_> =
            awaited.extract_if(.., |_, count| *count == 0).map(|it| it.0).collect();
        let mut steps = Vec::new();
        while let Some(handle) = ready.pop_first() {
            let node = self.nodes.get(handle)?;
            let (mut work, dependency_count) = (node.work.clone(), node.dependencies.len());
            if let Work::Conditional(conditional) = &mut work {
                let body = |&graph| Ok(self.steps(graph)?.into_iter().map(|it| it.work).collect());
                conditional.bodies = conditional.graphs.iter().map(body).collect::<Result<_>>()?;
            }
            steps.push(Step { node: handle, work, dependency_count, is_enabled: true });
            if let Work::Graph(child) = node.work {
                steps.extend(self.steps(child)?);
            }
            for dependent in dependents.remove(&handle).unwrap_or_default() {
                if *awaited.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    awaited.remove(&dependent);
                    ready.insert(dependent);
                }
            }
        }
        // Whatever is left lies on a cycle.
        require(awaited.is_empty())?;
        Ok(steps)
    }

    fn executable(&mut self, executable: Handle) -> Result<&mut Executable> {
        self.executables.get_mut(executable).map_err(|_| Error::INVALID_VALUE)
    }

    pub(super) fn step(&mut self, executable: Handle, node: Handle) -> Result<&mut Step> {
        let steps = &mut self.executable(executable)?.steps;
        steps.iter_mut().find(|step| step.node == node).ok_or(Error::INVALID_VALUE)
    }
}

export!(
    #[names(cudaGraphInstantiate, cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags)]
    fn instantiate(executable: Out<Handle>, graph: Handle, flags: u64) -> Status {
        let graphs = &mut context()?.objects.graphs;
        let (steps, default_conditions) = (graphs.steps(graph)?, graphs.default_conditions(graph)?);
        executable.set(graphs.executables.add(Executable { flags, steps, default_conditions }))
    }

    #[names(cuGraphInstantiate, cuGraphInstantiate_v2)]
    fn instantiate_without_flags(executable: Out<Handle>, graph: Handle) -> Status {
        instantiate(executable, graph, 0)
    }

    #[names(cudaGraphInstantiateWithParams, cuGraphInstantiateWithParams)]
    fn instantiate_with(executable: Out<Handle>, graph: Handle, how: Out<Instantiation>) -> Status {
        let given = how.get()?;
        let status = instantiate(executable, graph, given.flags);
        how.set(Instantiation {
            failed_node: Handle::NULL,
            result: status.is_err().into(),
            ..given
        })?;
        status
    }

    #[names(cudaGraphExecDestroy, cuGraphExecDestroy)]
    fn destroy(executable: Handle) -> Status {
        require(context()?.objects.graphs.executables.remove(executable).is_ok())
    }

    #[names(cudaGraphExecGetFlags, cuGraphExecGetFlags)]
    fn get_flags(executable: Handle, flags: Out<u64>) -> Status {
        flags.set(context()?.objects.graphs.executable(executable)?.flags)
    }

    #[names(cudaGraphLaunch, cuGraphLaunch)]
    fn launch(executable: Handle, stream: Handle) -> Status {
        let mut context = context()?;
        let executable = context.objects.graphs.executable(executable)?;
        let (steps, defaults) = (executable.steps.iter(), executable.default_conditions.clone());
        let works: Vec<_> =
            steps.filter(|step| step.is_enabled).map(|step| step.work.clone()).collect();
        require_or(!context.objects.is_capturing(stream)?, Error::CAPTURE_UNSUPPORTED)?;
        for (condition, value) in defaults {
            context.device.set_condition(condition.0, value);
        }
        drop(context);
        perform_all(&works)
    }

    /// The result is a code and two nodes.
    #[names(cudaGraphExecUpdate, cuGraphExecUpdate_v2)]
    fn update(executable: Handle, graph: Handle, result: Out<[u64; 3]>) -> Status {
        let graphs = &mut context()?.objects.graphs;
        let (new, defaults) = (graphs.steps(graph)?, graphs.default_conditions(graph)?);
        let Executable { steps: old, default_conditions, .. } = graphs.executable(executable)?;
        let obstacle = old.iter().zip(&new).find_map(|(old, new)| {
            let is_rewired = old.dependency_count != new.dependency_count;
            let is_retyped = old.work.node_type() != new.work.node_type();
            let code = if is_rewired { TOPOLOGY_CHANGED } else { NODE_TYPE_CHANGED };
            (is_rewired || is_retyped).then_some([code, new.node.0, 0])
        });
        let obstacle = (old.len() != new.len()).then_some([TOPOLOGY_CHANGED, 0, 0]).or(obstacle);
        result.set(obstacle.unwrap_or_default())?;
        require_or(obstacle.is_none(), Error::GRAPH_UPDATE_FAILURE)?;
        for (old, new) in old.iter_mut().zip(new) {
            old.work = new.work;
        }
        *default_conditions = defaults;
        Ok(())
    }

    #[names(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled)]
    fn set_enabled(executable: Handle, node: Handle, is_enabled: u32) -> Status {
        context()?.objects.graphs.step(executable, node)?.is_enabled = is_enabled != 0;
        Ok(())
    }

    #[names(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled)]
    fn get_enabled(executable: Handle, node: Handle, is_enabled: Out<u32>) -> Status {
        is_enabled.set(context()?.objects.graphs.step(executable, node)?.is_enabled.into())
    }
);
