//! Loading and unloading device code, and finding its kernels and variables.

use std::collections::BTreeMap;

use device::{Image, Variable};
use profile::Severity;

use crate::code::{Function, Library, Module};
use crate::contexts::current_or_primary;
use crate::error::{Error, Result, Status, require_or};
use crate::handle::Handle;
use crate::host::Symbol;
use crate::session::{Api, Session};
use crate::state::State;

impl Session {
    /// Into the current context.
    pub fn load_module(&mut self, code: device::Module) -> Result<Handle> {
        Ok(self.add_module(code, self.current()?, None))
    }

    fn add_module(
        &mut self,
        code: device::Module,
        context: Handle,
        library: Option<Handle>,
    ) -> Handle {
        let (handle, gpu) = (Handle::new(), self.gpu());
        let mut functions = BTreeMap::new();
        for kernel in code.kernels() {
            let function = self.functions.add(Function::new(handle, kernel.clone(), gpu));
            functions.insert(kernel.symbol().to_owned(), function);
        }
        self.modules.0.insert(handle, Module { code, context, library, functions });
        handle
    }

    /// A program that loads code by hand may have something else to try, so it is only warned.
    pub fn explain_bad_code(&self, error: &device::Error) -> Error {
        use toolchain::Error as Tool;
        let by_hand = self.call.api == Api::Driver || self.call.name.starts_with("cudaLibrary");
        let severity = if by_hand { Severity::Warning } else { Severity::Fault };
        self.notify(severity, format!("the program's device code cannot be loaded: {error}"));
        match error {
            device::Error::OutOfMemory(_) => Error::OUT_OF_MEMORY,
            device::Error::WrongArch { .. } => Error::NO_IMAGE_FOR_DEVICE,
            device::Error::Toolchain(Tool::NoImage { .. } | Tool::NoPtx) => {
                Error::NO_IMAGE_FOR_DEVICE
            }
            device::Error::Toolchain(Tool::JitDisabled) => Error::JIT_DISABLED,
            device::Error::Toolchain(Tool::Failed { .. }) => Error::INVALID_PTX,
            _ => Error::INVALID_IMAGE,
        }
    }

    /// `code` is `image` loaded once.
    pub fn add_library(&mut self, handle: Handle, image: Image, code: device::Module) -> Status {
        let (mut kernels, gpu) = (BTreeMap::new(), self.gpu());
        for kernel in code.kernels() {
            let added = self.functions.add(Function::new(handle, kernel.clone(), gpu));
            kernels.insert(kernel.symbol().to_owned(), added);
        }
        let has_managed = code.variables().any(|variable| variable.is_managed);
        let library = Library { image, kernels, modules: BTreeMap::new(), managed: None };
        self.libraries.0.insert(handle, library);
        let module = self.add_module_of(handle, current_or_primary(), code)?;
        self.libraries.get_mut(handle)?.managed = has_managed.then_some(module);
        Ok(())
    }

    fn add_module_of(
        &mut self,
        handle: Handle,
        context: Handle,
        code: device::Module,
    ) -> Result<Handle> {
        let module = self.add_module(code, context, Some(handle));
        let State { libraries, modules, functions, .. } = &mut **self;
        let library = libraries.get_mut(handle)?;
        library.modules.insert(context, module);
        for (name, &kernel) in &library.kernels {
            functions.get_mut(modules.get(module)?.function(name)?)?.original = Some(kernel);
        }
        Ok(module)
    }

    /// Loads the library into the context, unless it is there.
    pub fn module_of(&mut self, handle: Handle, context: Handle) -> Result<Handle> {
        let State { libraries, modules, device, .. } = &mut **self;
        let library = libraries.get(handle)?;
        if let Some(&module) = library.modules.get(&context) {
            return Ok(module);
        }
        let first = library.managed.map(|first| modules.get(first)).transpose()?;
        let code = device.load_beside(&library.image, first.map(|first| &first.code));
        let code = code.map_err(|error| self.explain_bad_code(&error))?;
        self.add_module_of(handle, context, code)
    }

    /// The function that a library's kernel is in `context`. A module's function is itself.
    pub fn loaded_function(&mut self, handle: Handle, context: Handle) -> Result<Handle> {
        let handle = self.resolve_function(handle)?;
        let Function { module: library, kernel, .. } = self.functions.get(handle)?.clone();
        if self.libraries.get(library).is_err() {
            return Ok(handle);
        }
        let module = self.module_of(library, context)?;
        self.modules.get(module)?.function(kernel.symbol())
    }

    pub fn unload_module(&mut self, module: Handle) -> Status {
        self.print_output();
        self.check_uncaptured()?;
        let &Module { context, library, .. } = self.modules.get(module)?;
        require_or(library.is_none(), Error::NOT_PERMITTED)?;
        self.wait_for_context(Some(context))?;
        self.print_output();
        self.unload_modules(|handle, _| handle == module);
        Ok(())
    }

    pub fn unload_library(&mut self, library: Handle) -> Status {
        self.check_uncaptured()?;
        self.wait_for_context(None)?;
        self.print_output();
        self.libraries.remove(library)?;
        self.functions.0.retain(|_, kernel| kernel.module != library);
        self.unload_modules(|_, module| module.library == Some(library));
        Ok(())
    }

    pub(crate) fn unload_modules_of(&mut self, context: Handle) {
        let State { libraries, modules, .. } = &mut **self;
        for library in libraries.0.values_mut() {
            let module = library.modules.remove(&context);
            if let Some(kept) = module.filter(|_| module == library.managed) {
                modules.0.entry(kept).and_modify(|module| module.context = Handle::NULL);
            }
        }
        self.unload_modules(|_, module| module.context == context);
    }

    fn unload_modules(&mut self, is_chosen: impl Fn(Handle, &Module) -> bool) {
        let State { modules, functions, device, .. } = &mut **self;
        for (_, module) in modules.0.extract_if(.., |&handle, module| is_chosen(handle, module)) {
            for function in module.functions.values() {
                functions.0.remove(function);
            }
            device.unload(module.code);
        }
    }

    /// In the current context.
    pub fn variable_in(&mut self, library: Handle, name: &str) -> Result<Variable> {
        let module = self.module_of(library, self.current()?)?;
        self.modules.get(module)?.code.variable(name).ok_or(Error::NOT_FOUND)
    }

    pub fn managed_variable_in(&self, library: Handle, name: &str) -> Result<Variable> {
        let first = self.libraries.get(library)?.managed.ok_or(Error::NOT_FOUND)?;
        let variable = self.modules.get(first)?.code.variable(name);
        variable.filter(|it| it.is_managed).ok_or(Error::NOT_FOUND)
    }

    /// A fatbin that nvcc's code registered is loaded when something in it is first used, as a library
    /// with the fatbin's handle.
    pub fn load_registered(&mut self, fatbin: Handle) -> Status {
        if self.libraries.get(fatbin).is_ok() {
            return Ok(());
        }
        let image = self.host.registered_image(fatbin)?;
        let code = self.device.load(&image).map_err(|error| self.explain_bad_code(&error))?;
        self.host.publish_managed(fatbin, &code)?;
        self.add_library(fatbin, image, code)
    }

    /// The kernel of a library that this host function launches.
    fn registered_kernel(&mut self, host_address: u64) -> Result<Handle> {
        let symbol = self.host.registered_kernel(host_address);
        let Symbol { fatbin, name } = symbol.ok_or(Error::INVALID_HANDLE)?;
        self.load_registered(fatbin)?;
        self.libraries.get(fatbin)?.kernel(&name).map_err(|_| Error::INVALID_DEVICE_FUNCTION)
    }

    /// In the current context.
    pub fn registered_variable(&mut self, host_address: u64) -> Result<Variable> {
        let symbol = self.host.registered_variable(host_address);
        let found = match symbol {
            Some(Symbol { fatbin, name }) => {
                self.load_registered(fatbin)?;
                let module = self.module_of(fatbin, self.current()?)?;
                self.modules.get(module)?.code.variable(&name)
            }
            None => self.managed_variable_at(host_address).filter(|it| it.address == host_address),
        };
        found.ok_or(Error::INVALID_SYMBOL)
    }

    /// Takes a handle from a module or a library, or the address of a kernel's host function.
    fn resolve_function(&mut self, handle: Handle) -> Result<Handle> {
        match self.functions.get(handle) {
            Ok(_) => Ok(handle),
            Err(_) => self.registered_kernel(handle.0),
        }
    }

    /// A copy, with the preferences that hold for it.
    pub fn function(&mut self, handle: Handle) -> Result<Function> {
        let mut function = self.function_mut(handle)?.clone();
        if let Some(original) = function.original {
            function.inherit(self.functions.get(original)?);
        }
        Ok(function)
    }

    pub fn function_mut(&mut self, handle: Handle) -> Result<&mut Function> {
        let handle = self.resolve_function(handle)?;
        self.functions.get_mut(handle)
    }

    /// By its number in `CUfunction_attribute`.
    pub fn set_function_attribute(&mut self, handle: Handle, attribute: u32, value: i32) -> Status {
        self.function_mut(handle)?.set_attribute(attribute, value)
    }
}
