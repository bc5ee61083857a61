//! The calls to glslang's C interface, and its messages.

use std::ffi::{CStr, CString, c_char};
use std::sync::Mutex;
use std::{mem, ptr, slice};

use glslang_sys::*;

use crate::text::{GENERATED, Text, pattern};
use crate::{Error, Stage, Words, containment};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Dialect<'a> {
    Vulkan,
    OpenGl,
    Hlsl { entry: &'a str, direct3d_9: bool },
}

/// What glslang printed when it refused.
#[derive(Debug)]
pub(crate) struct Log(String);

/// One error of a [`Log`].
struct Complaint<'a> {
    file: &'a str,
    line: usize,
    message: &'a str,
}

const MAX_COMPLAINTS: usize = 5;
/// Characters of a line. A minified shader has only one.
const MAX_QUOTED: usize = 200;

impl Log {
    fn complaints(&self) -> Vec<Complaint<'_>> {
        let located = pattern(r"(?m)^ERROR: (.+?):(\d+): (?:'' : +)?(.*\S)");
        let all = located.captures_iter(&self.0).map(|found| {
            let (_, [file, line, message]) = found.extract();
            // That is the parser's stack.
            let message =
                if message == "memory exhausted" { "it nests too deeply" } else { message };
            Complaint { file, line: line.parse().unwrap_or(0), message }
        });
        all.filter(|complaint| complaint.message != "compilation terminated").collect()
    }

    pub fn says(&self, words: &str) -> bool {
        self.complaints().first().is_some_and(|complaint| complaint.message.contains(words))
    }

    /// Of two attempts, the one that got further is more likely to show the user's own mistake.
    pub fn or_further(self, other: Log) -> Log {
        let reach = |log: &Log| log.complaints().first().map(|complaint| complaint.line);
        if reach(&other) > reach(&self) { other } else { self }
    }

    pub fn into_error(self, text: &Text) -> Error {
        let quote = |Complaint { file, line, message }| match text.line(file, line) {
            Some(source) => {
                format!("{file}:{line}: {message}\n{line:>5} | {:.MAX_QUOTED$}", source.trim_end())
            }
            None if file == GENERATED => format!("at the end of the file: {message}"),
            None => format!("{file}:{line}: {message}"),
        };
        let quoted: Vec<_> =
            self.complaints().into_iter().take(MAX_COMPLAINTS).map(quote).collect();
        Error::Compile(if quoted.is_empty() { self.0.trim().into() } else { quoted.join("\n") })
    }
}

pub(crate) fn compile(code: &str, stage: Stage, dialect: Dialect) -> Result<Words, Log> {
    // glslang keeps its symbol tables in globals.
    static STARTED: Mutex<bool> = Mutex::new(false);
    let mut started = STARTED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if !mem::replace(&mut *started, true) {
        // SAFETY: it takes no arguments, and the lock is held.
        unsafe { glslang_initialize_process() };
    }
    let c_string = |text: &str| CString::new(text).map_err(|error| Log(error.to_string()));
    let (source, limits) = (c_string(code)?, limits());
    let input = input(&source, &limits, stage, dialect);
    let _guard = containment::Guard::new();
    // SAFETY: `input` and what it points to outlive the session, which owns both objects.
    unsafe {
        let session = Session(glslang_shader_create(&input), glslang_program_create());
        if let Dialect::Hlsl { entry, .. } = dialect {
            glslang_shader_set_entry_point(session.0, c_string(entry)?.as_ptr());
        }
        session.generate(&input)
    }
}

struct Session(*mut glslang_shader_t, *mut glslang_program_t);

impl Session {
    /// # Safety
    /// The session's shader was created from `input`, whose pointers are still valid.
    unsafe fn generate(&self, input: &glslang_input_t) -> Result<Words, Log> {
        let &Session(shader, program) = self;
        let automatic = glslang_shader_options_t::AUTO_MAP_BINDINGS
            | glslang_shader_options_t::AUTO_MAP_LOCATIONS;
        // SAFETY: these are the calls of glslang's own example, in its order. Logs are C strings
        // and the result is an array, all owned by objects that outlive their copying.
        unsafe {
            let log = |text: *const c_char| Log(CStr::from_ptr(text).to_string_lossy().into());
            glslang_shader_set_options(shader, automatic.0);
            // Parsing preprocesses too. A separate pass would lose the columns of pasted tokens.
            glslang_shader_set_preprocessed_code(shader, input.code);
            if glslang_shader_parse(shader, input) == 0 {
                return Err(log(glslang_shader_get_info_log(shader)));
            }
            glslang_program_add_shader(program, shader);
            if glslang_program_link(program, input.messages.0) == 0
                || glslang_program_map_io(program) == 0
            {
                return Err(log(glslang_program_get_info_log(program)));
            }
            let mut options = glslang_spv_options_t {
                generate_debug_info: true,
                disable_optimizer: true,
                ..mem::zeroed()
            };
            glslang_program_SPIRV_generate_with_options(program, input.stage, &mut options);
            let length = glslang_program_SPIRV_get_size(program);
            Ok(slice::from_raw_parts(glslang_program_SPIRV_get_ptr(program), length).to_vec())
        }
    }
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
        _ => (glslang_client_t::Vulkan, Version::Vulkan1_1, Messages::VULKAN_RULES),
    };
    let (language, language_rules, target_language_version) = match dialect {
        // Only from SPIR-V 1.6 on does HLSL's `discard` leave a helper lane behind, as it must.
        Dialect::Hlsl { direct3d_9, .. } => (
            glslang_source_t::HLSL,
            Messages::READ_HLSL
                | Messages::HLSL_OFFSETS
                | Messages::HLSL_LEGALIZATION
                | if direct3d_9 { Messages::HLSL_DX9_COMPATIBLE } else { Messages::DEFAULT },
            glslang_target_language_version_t::SPIRV1_6,
        ),
        _ => {
            (glslang_source_t::GLSL, Messages::DEFAULT, glslang_target_language_version_t::SPIRV1_3)
        }
    };
    glslang_input_t {
        language,
        stage: match stage {
            Stage::Fragment => glslang_stage_t::Fragment,
            Stage::Compute => glslang_stage_t::Compute,
        },
        client,
        client_version,
        target_language: glslang_target_language_t::SPIRV,
        target_language_version,
        code: code.as_ptr(),
        default_version: 100,
        default_profile: glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages: Messages::SPV_RULES | Messages::SUPPRESS_WARNINGS | rules | language_rules,
        resource: limits,
        callbacks: glsl_include_callbacks_t {
            include_system: None,
            include_local: None,
            free_include_result: None,
        },
        callbacks_ctx: ptr::null_mut(),
    }
}

/// The limits that fragment and compute shaders are checked against: those of a desktop GPU.
fn limits() -> glslang_resource_t {
    glslang_resource_t {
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
