//! Checking launches of kernels.

use device::{GRID_IN_CLUSTERS, Kernel, Misfit, Shape};

use crate::attributes::{self, Attributes, Value};
use crate::error::{Error, Failure, Result, Status, require_or};
use crate::handle::Handle;
use crate::session::{Api, Session};
use crate::work::{KernelCall, Work};

impl Session {
    /// Queues or captures a launch. `pack` lays out the arguments for the kernel.
    pub fn launch(
        &mut self,
        function: Handle,
        shape: Shape,
        stream: Handle,
        given: &[(u32, Value)],
        pack: impl FnOnce(&Kernel) -> Result<Vec<u8>>,
    ) -> Status {
        let owner = self.stream(stream).map(|stream| stream.context());
        let owner = owner.inspect_err(|_| self.note_bad_stream(function))?;
        // A kernel may need clusters, so this cannot wait for the other attributes.
        let shape = Shape { cluster: attributes::cluster_in(given), ..shape };
        let call = self.kernel_call(function, owner, shape, pack).and_then(|mut call| {
            require_or(call.context == owner, Error::INVALID_HANDLE)
                .inspect_err(|_| self.note_bad_stream(function))?;
            given
                .iter()
                .try_for_each(|&(id, value)| self.set_launch_attribute(&mut call, id, value))?;
            Ok(call)
        });
        let call = call.map_err(|error| self.fail_in(stream, error))?;
        self.submit(stream, Work::Kernel(call))?;
        let events = [attributes::PROGRAMMATIC_EVENT, attributes::COMPLETION_EVENT];
        (given.iter().filter(|(id, _)| events.contains(id))).try_for_each(|(_, value)| {
            self.record_event(Handle(attributes::wide(value, 0)), stream, 0)
        })
    }

    /// A kernel of a library is loaded into `context`. A function of a module has its own.
    ///
    /// The kernel is prepared here, on the program's thread: that runs NVIDIA's tools, and a child
    /// process of a worker could be reaped by the program's own `wait`.
    pub fn kernel_call(
        &mut self,
        handle: Handle,
        context: Handle,
        shape: Shape,
        pack: impl FnOnce(&Kernel) -> Result<Vec<u8>>,
    ) -> Result<KernelCall> {
        let loaded = self.loaded_function(handle, context)?;
        let function = self.function(loaded)?;
        let cluster_rules = function.cluster_rules();
        let mut call = KernelCall {
            function: handle,
            module: function.module,
            context: self.modules.get(function.module)?.context,
            max_dynamic_shared: function.max_dynamic_shared(),
            cluster_rules,
            kernel: function.kernel,
            shape: Shape { cluster: shape.cluster.or(cluster_rules.size), ..shape },
            attributes: Attributes::default(),
            parameters: Vec::new(),
        };
        self.check_fit(&call)?;
        call.parameters = pack(&call.kernel)?;
        if let Err(cause) = self.prepare(&call.kernel) {
            // The launches before it are sound, and belong in the profile.
            self.wait_for_context(Some(call.context))?;
            self.fail(
                call.context,
                Failure { error: Error::LAUNCH_FAILURE, message: cause.to_string() },
            );
            return Err(Error::LAUNCH_FAILURE);
        }
        Ok(call)
    }

    /// Leaves the call as it was if it fails.
    pub(crate) fn set_launch_attribute(
        &self,
        call: &mut KernelCall,
        id: u32,
        value: Value,
    ) -> Status {
        match id {
            attributes::COOPERATIVE => {
                let shape = Shape { cooperative: value[0] != 0, ..call.shape };
                self.check_fit(&KernelCall { shape, ..call.clone() })?;
                call.shape = shape;
                Ok(())
            }
            attributes::CLUSTER_SIZE => {
                let cluster = attributes::cluster_in(&[(id, value)]).or(call.cluster_rules.size);
                let shape = Shape { cluster, ..call.shape };
                self.check_fit(&KernelCall { shape, ..call.clone() })?;
                call.shape = shape;
                call.attributes.set(self.gpu(), id, value)
            }
            attributes::DEVICE_UPDATABLE if value[0] != 0 => {
                Err(self.refuse("graph nodes that kernels update"))
            }
            _ if id > attributes::NVLINK_SCHEDULING && value[0] != 0 => {
                Err(self.refuse(&format!("the launch attribute {id}")))
            }
            _ => call.attributes.set(self.gpu(), id, value),
        }
    }

    /// Many programs never ask whether a launch failed, so a failure is also put in the profile.
    pub(crate) fn check_fit(&self, call: &KernelCall) -> Status {
        let (kernel, shape, allowed) = (&call.kernel, call.shape, call.max_dynamic_shared);
        let fit = kernel.check(self.gpu(), &shape).and(match shape.shared_bytes {
            asked if asked > allowed => Err(Misfit::SharedMemory { asked, allowed }),
            _ => Ok(()),
        });
        let clusters = call.cluster_rules.size_for(shape.cluster, shape.grid);
        if let Err(misfit) = fit.and(clusters.map_err(Misfit::from)) {
            if misfit == Misfit::GridInClusters {
                return Err(self.refuse(GRID_IN_CLUSTERS));
            }
            self.ensure_recorded(self.device.launcher.refuse_launch(kernel, &misfit));
            return Err(match misfit {
                Misfit::Cluster(_) => Error::INVALID_CLUSTER_SIZE,
                Misfit::Registers { .. } => Error::LAUNCH_OUT_OF_RESOURCES,
                Misfit::NotResident { .. } => Error::COOPERATIVE_LAUNCH_TOO_LARGE,
                Misfit::Grid(_) | Misfit::Block(_)
                    if self.call.api == Api::Runtime && self.host.is_cuda_12() =>
                {
                    Error::INVALID_CONFIGURATION
                }
                _ => Error::INVALID_VALUE,
            });
        }
        Ok(())
    }

    fn note_bad_stream(&mut self, function: Handle) {
        if let Ok(function) = self.function(function) {
            let reason = "its context has no such stream";
            self.ensure_recorded(self.device.launcher.refuse_launch(&function.kernel, reason));
        }
    }
}
