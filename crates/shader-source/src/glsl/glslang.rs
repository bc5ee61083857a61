//! The calls to glslang's C interface, and its messages.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::Mutex;
use std::{mem, ptr, slice};

use glslang_sys::*;

use super::includes::Includer;
use crate::text::{Complaint, pattern};
use crate::{Stage, Words};

#[derive(Clone, Copy, Debug)]
pub(super) enum Dialect {
    Vulkan,
    OpenGl,
}

/// Why the code was refused: what glslang printed, or a message of ours.
#[derive(Debug)]
pub(super) struct Log(pub String);

impl Log {
    pub fn complaints(&self) -> Vec<Complaint<'_>> {
        let located = pattern(r"(?m)^ERROR: (.+?):(\d+): (?:'' : +)?(.*\S)");
        let all = located.captures_iter(&self.0).map(|found| {
            let (_, [file, line, message]) = found.extract();
            // That is the parser's stack.
            let message =
                if message == "memory exhausted" { "it nests too deeply" } else { message };
            let message = message.split(" for header name: ").next().unwrap_or(message);
            Complaint { file, line: line.parse().unwrap_or(0), message }
        });
        all.filter(|complaint| complaint.message != "compilation terminated").collect()
    }

    /// Of two attempts, the one that got further is more likely to show the user's own mistake.
    pub fn or_further(self, other: Log) -> Log {
        let reach = |log: &Log| log.complaints().first().map(|complaint| complaint.line);
        if reach(&other) > reach(&self) { other } else { self }
    }

    /// # Safety
    /// `text` is a C string.
    unsafe fn copied_from(text: *const c_char) -> Log {
        // SAFETY: the caller says so.
        Log(unsafe { CStr::from_ptr(text) }.to_string_lossy().into())
    }
}

/// Gives code without macros or comments, in which `#line` marks where each file starts and ends.
/// `macros` come before it, after those that glslang predefines.
pub(super) fn preprocess(
    macros: &str,
    code: &str,
    stage: Stage,
    dialect: Dialect,
    includer: &mut Includer,
) -> Result<String, Log> {
    let macros = c_string(macros)?;
    with_session(code, stage, dialect, |&Session(shader, _), input| {
        // Both kinds of `#include` come here, since the local search finds nothing.
        input.callbacks.include_system = Some(include);
        input.callbacks.free_include_result = Some(release);
        input.callbacks_ctx = ptr::from_mut(includer).cast();
        // SAFETY: the macros and the includer outlive the calls, and nothing else uses the includer
        // meanwhile. The results are C strings, owned by the shader.
        unsafe {
            glslang_shader_set_preamble(shader, macros.as_ptr());
            if glslang_shader_preprocess(shader, input) == 0 {
                return Err(Log::copied_from(glslang_shader_get_info_log(shader)));
            }
            let code = CStr::from_ptr(glslang_shader_get_preprocessed_code(shader));
            Ok(code.to_string_lossy().into())
        }
    })
}

/// An answer to glslang, with the texts that it points to.
#[repr(C)]
struct Included(glsl_include_result_t, CString, String);

/// # Safety
/// `includer` is an [`Includer`] that nothing else uses, and both names are C strings.
unsafe extern "C" fn include(
    includer: *mut c_void,
    header: *const c_char,
    from: *const c_char,
    depth: usize,
) -> *mut glsl_include_result_t {
    // SAFETY: the caller says so.
    let (includer, [header, from]) = unsafe {
        (&mut *includer.cast::<Includer>(), [header, from].map(|name| CStr::from_ptr(name)))
    };
    let found = includer.include(&header.to_string_lossy(), &from.to_string_lossy(), depth);
    // A failure has no name, and its reason for a text.
    let (name, text) = found.unwrap_or_else(|reason| (String::new(), reason));
    let name = CString::new(name).unwrap_or_default();
    let result = glsl_include_result_t {
        header_name: name.as_ptr(),
        header_data: text.as_ptr().cast(),
        header_length: text.len(),
    };
    Box::into_raw(Box::new(Included(result, name, text))).cast()
}

/// # Safety
/// `result` came from [`include`], and is not used again.
unsafe extern "C" fn release(_: *mut c_void, result: *mut glsl_include_result_t) -> c_int {
    // SAFETY: the caller says so.
    drop(unsafe { Box::from_raw(result.cast::<Included>()) });
    0
}

pub(super) fn compile(code: &str, stage: Stage, dialect: Dialect) -> Result<Words, Log> {
    let automatic =
        glslang_shader_options_t::AUTO_MAP_BINDINGS | glslang_shader_options_t::AUTO_MAP_LOCATIONS;
    // SAFETY: these are the calls of glslang's own example, in its order. Logs are C strings and
    // the result is an array, all owned by objects that outlive their copying.
    with_session(code, stage, dialect, |&Session(shader, program), input| unsafe {
        glslang_shader_set_options(shader, automatic.0);
        glslang_shader_set_preprocessed_code(shader, input.code);
        if glslang_shader_parse(shader, input) == 0 {
            return Err(Log::copied_from(glslang_shader_get_info_log(shader)));
        }
        glslang_program_add_shader(program, shader);
        if glslang_program_link(program, input.messages.0) == 0
            || glslang_program_map_io(program) == 0
        {
            return Err(Log::copied_from(glslang_program_get_info_log(program)));
        }
        let mut options = glslang_spv_options_t {
            generate_debug_info: true,
            disable_optimizer: true,
            ..mem::zeroed()
        };
        glslang_program_SPIRV_generate_with_options(program, input.stage, &mut options);
        let length = glslang_program_SPIRV_get_size(program);
        Ok(slice::from_raw_parts(glslang_program_SPIRV_get_ptr(program), length).to_vec())
    })
}

fn c_string(text: &str) -> Result<CString, Log> {
    CString::new(text).map_err(|error| Log(error.to_string()))
}

struct Session(*mut glslang_shader_t, *mut glslang_program_t);

/// Gives `work` a shader that holds the code, an empty program, and the input that they came from.
fn with_session<T>(
    code: &str,
    stage: Stage,
    dialect: Dialect,
    work: impl FnOnce(&Session, &mut glslang_input_t) -> Result<T, Log>,
) -> Result<T, Log> {
    // glslang keeps its symbol tables in globals.
    static STARTED: Mutex<bool> = Mutex::new(false);
    let mut started = STARTED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if !mem::replace(&mut *started, true) {
        // SAFETY: it takes no arguments, and the lock is held.
        unsafe { glslang_initialize_process() };
    }
    let (source, limits) = (c_string(code)?, limits());
    let mut input = input(&source, &limits, stage, dialect);
    // SAFETY: `input` and what it points to outlive the session, which owns both objects.
    let session = unsafe { Session(glslang_shader_create(&input), glslang_program_create()) };
    work(&session, &mut input)
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: each is deleted once, and the program before the shader that it refers to.
        unsafe {
            glslang_program_delete(self.1);
            glslang_shader_delete(self.0);
        }
    }
}

fn input(
    code: &CStr,
    limits: &glslang_resource_t,
    stage: Stage,
    dialect: Dialect,
) -> glslang_input_t {
    use {glslang_messages_t as Messages, glslang_target_client_version_t as Version};
    let (client, client_version, rules) = match dialect {
        Dialect::OpenGl => (glslang_client_t::OpenGL, Version::OpenGL450, Messages::DEFAULT),
        Dialect::Vulkan => (glslang_client_t::Vulkan, Version::Vulkan1_1, Messages::VULKAN_RULES),
    };
    glslang_input_t {
        language: glslang_source_t::GLSL,
        stage: match stage {
            Stage::Vertex => glslang_stage_t::Vertex,
            Stage::Fragment => glslang_stage_t::Fragment,
            Stage::Compute => glslang_stage_t::Compute,
        },
        client,
        client_version,
        target_language: glslang_target_language_t::SPIRV,
        target_language_version: glslang_target_language_version_t::SPIRV1_3,
        code: code.as_ptr(),
        default_version: 100,
        default_profile: glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages: Messages::SPV_RULES | Messages::SUPPRESS_WARNINGS | rules,
        resource: limits,
        callbacks: glsl_include_callbacks_t {
            include_system: None,
            include_local: None,
            free_include_result: None,
        },
        callbacks_ctx: ptr::null_mut(),
    }
}

/// The limits that shaders are checked against: those of a desktop GPU.
fn limits() -> glslang_resource_t {
    glslang_resource_t {
        max_vertex_attribs: 32,
        max_vertex_texture_image_units: 1024,
        max_draw_buffers: 8,
        max_texture_image_units: 1024,
        max_combined_texture_image_units: 1024,
        max_texture_coords: 8,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_samples: 4,
        min_program_texel_offset: -8,
        max_program_texel_offset: 7,
        max_compute_work_group_count_x: i32::MAX,
        max_compute_work_group_count_y: 65535,
        max_compute_work_group_count_z: 65535,
        max_compute_work_group_size_x: 1024,
        max_compute_work_group_size_y: 1024,
        max_compute_work_group_size_z: 64,
        max_atomic_counter_bindings: 8,
        max_atomic_counter_buffer_size: 16384,
        limits: glslang_limits_t::default(),
        // SAFETY: the rest are integers, and limit other stages.
        ..unsafe { mem::zeroed() }
    }
}
