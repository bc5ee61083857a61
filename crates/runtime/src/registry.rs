//! The kernels and variables that code from nvcc has announced. That happens before `main`, and must
//! not start the device.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use cuda_model::error::{Result, Status};
use cuda_model::{Symbol, Table};
use device::{Image, Module};
use object::Object;
use object::read::elf::ElfFile64;

use crate::ffi::image::image_at;
use crate::ffi::{Bytes, Out, host};

pub struct Registry {
    pub fatbins: Table<Fatbin>,
    /// By the address of their stand-ins on the host.
    pub kernels: BTreeMap<u64, Symbol>,
    pub variables: BTreeMap<u64, Symbol>,
}

pub struct Fatbin {
    pub wrapper: Bytes,
    /// For each `__managed__` variable, the host's pointer to it.
    pub managed: Vec<(Out<u64>, String)>,
}

// SAFETY: the pointers lead to statics of the program, which belong to no thread.
unsafe impl Send for Fatbin {}

impl Fatbin {
    pub fn image(&self) -> Result<Image> {
        // SAFETY: the program registered it as an image.
        unsafe { image_at(self.wrapper) }
    }

    pub fn publish_managed(&self, code: &Module) -> Status {
        // The linker drops variables that no kernel uses, but host code may use them still.
        let mut found =
            self.managed.iter().filter_map(|(pointer, name)| Some((pointer, code.variable(name)?)));
        found.try_for_each(|(pointer, variable)| pointer.set(variable.address))
    }
}

pub fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
        fatbins: Table(BTreeMap::new()),
        kernels: BTreeMap::new(),
        variables: BTreeMap::new(),
    });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A few calls kept their names and changed their arguments in CUDA 13.
pub fn is_cuda_12() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let wrapper = registry().fatbins.0.values().next().map(|it| it.wrapper.address());
        let users = env::current_exe().into_iter().chain(wrapper.and_then(host::file_at));
        users.flat_map(fs::read).any(|bytes| {
            let imports =
                ElfFile64::<object::Endianness>::parse(&*bytes).and_then(|it| it.imports());
            imports.iter().flatten().any(|import| import.library() == b"libcudart.so.12")
        })
    });
    *ANSWER
}
