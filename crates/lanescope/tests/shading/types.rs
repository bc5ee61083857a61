//! Numbers of 8, 16 and 64 bits, buffer references, and arrays of buffers and textures.

use super::Studio;

/// A compute shader of four invocations `i`.
fn shader(declarations: &str, statements: &str) -> Studio {
    let extensions = "shader_explicit_arithmetic_types shader_atomic_int64 buffer_reference2 \
        nonuniform_qualifier scalar_block_layout shader_subgroup_extended_types_int8 integer_dot_product";
    let enable = |name| format!("#extension GL_EXT_{name} : enable\n");
    let code = format!(
        "#version 460\n{}#extension GL_KHR_shader_subgroup_arithmetic : enable
        layout(local_size_x = 4) in;\n{declarations}
        void main() {{ uint i = gl_LocalInvocationID.x; {statements} }}",
        extensions.split_whitespace().map(enable).collect::<String>()
    );
    Studio::with("a.comp", code)
}

#[test]
fn narrow_integers_wrap_and_keep_their_sign() {
    let checks = [
        ("int(a + a)", 56),
        ("int(a / int8_t(3))", -33),
        ("int(a >> 2)", -25),
        ("int(uint8_t(a) >> 2)", 39),
        ("int(a < int8_t(1))", 1),
        ("int(clamp(a, int8_t(-5), int8_t(5)))", -5),
        ("int(float(a))", -100),
        ("int(int64_t(a) >> 32)", -1),
        ("int(int16_t(a) * int16_t(400))", 25536),
        ("int(uint16_t(a))", 65436),
        ("pack32(i8vec4(a, 1, 0, 0))", 412),
        ("int(unpack8(int(a) << 16).z)", -100),
        ("int(float16BitsToUint16(float16_t(a)))", 0xd640),
        ("int(float16_t(a) * float16_t(a) + 1.0hf)", 10000),
        ("int(subgroupMin(a + int8_t(100 * (i & 1))))", -100),
        ("dotPacked4x8AccSatEXT(int(a), 0x0102, 1)", -200),
    ];
    let stores = checks.iter().zip(0..).map(|((check, _), at)| format!("v[{at}] = {check};"));
    let studio = shader(
        "layout(binding = 0) buffer V { int v[]; }; layout(push_constant) uniform P { uint8_t pad; int8_t a; };",
        &stores.collect::<String>(),
    );
    let found = studio.saved::<i32>("a.comp --arg i32[16] --uniform a=-100", 0);
    assert_eq!(found, checks.map(|(_, expected)| expected));
}

#[test]
fn narrow_numbers_are_packed_in_buffers_and_workgroup_memory() {
    let studio = shader(
        "struct Block { float16_t scale; int8_t q[4]; };
        layout(binding = 0) buffer A { Block blocks[]; };
        layout(binding = 1) buffer B { uint8_t bytes[]; };
        shared f16vec3 kept[4];",
        "Block block = blocks[1];
        kept[i].y = block.scale * float16_t(block.q[i]);
        barrier();
        bytes[i + 1] = uint8_t(int(-kept[3 - i].y) + bytes.length());",
    );
    let line = "a.comp --arg u8[12]=0,0,0,0,0,0,0,0x40,255,254,253,252 --arg u8[7]=9";
    assert_eq!(studio.saved::<u8>(line, 1), [9, 15, 13, 11, 9, 9, 9]);
}

#[test]
fn wide_atomics_carry_between_their_words() {
    let studio = shader(
        "layout(binding = 0) buffer V { uint64_t v[]; };",
        "atomicAdd(v[0], 0xfffffffful); atomicMax(v[1], uint64_t(i) << 40);
        atomicCompSwap(v[2], 0ul, 1ul << 33);",
    );
    let found = studio.saved::<u64>("a.comp --groups 64 --threads 2 --arg u64[3]", 0);
    assert_eq!(found, [256 * 0xffff_ffff, 3 << 40, 1 << 33]);
}

#[test]
fn references_reach_arguments_by_order_by_name_and_through_memory() {
    let studio = shader(
        "layout(buffer_reference) buffer Node;
        layout(buffer_reference, scalar) buffer Node { Node next; uint64_t value; };
        layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint word; };
        layout(push_constant) uniform P { Word to; uint64_t list; };",
        "uint sum = i;
        for (Node at = Node(list); uint64_t(at) != 0; at = at.next) sum += uint(at.value);
        to[i].word = sum;",
    );
    let list = "--uniform list=arg1 --arg u64[4]=0x200000010,10,0,20";
    assert_eq!(studio.words(&format!("a.comp --arg u32[4] {list}"), 0), [30, 31, 32, 33]);
    let outcome = studio.shader(&format!("a.comp --arg u32[3] {list}")).exits_with(1);
    outcome.says("an access at byte 12 runs past the 12 bytes of its buffer, in invocation 3");
    let outcome = studio.shader("a.comp --arg u32[4] --uniform list=8").exits_with(1);
    outcome.says("is in no buffer");
    studio.shader("a.comp --uniform list=0").refuses("missing the buffer that `to` refers to");
}

#[test]
fn open_arrays_of_buffers_and_textures_take_what_is_given() {
    let studio = shader(
        "layout(binding = 0) buffer In { uint v[]; } all[];
        layout(binding = 1) buffer Out { uint result[]; };
        layout(binding = 2) uniform texture2D photos[];
        layout(binding = 3) uniform sampler how[];",
        "result[i] = all[nonuniformEXT(i / 2)].v[i % 2] + 10 * all[nonuniformEXT(i / 2)].v.length()
            + textureSize(sampler2D(photos[nonuniformEXT(i % 2)], how[1]), 0).x;",
    );
    image::RgbaImage::new(100, 1).save(studio.0.path("a.png")).unwrap();
    let buffers = "a.comp --arg u32[2]=1,2 --arg u32[3]=3,4,5 --arg u32[4]";
    for textures in
        ["--texture a.png --texture noise", "--texture photos[1]=noise --texture photos[0]=a.png"]
    {
        assert_eq!(studio.words(&format!("{buffers} {textures}"), 2), [121, 278, 133, 290]);
    }
    studio
        .shader(&format!("{buffers} --texture noise"))
        .exits_with(1)
        .says("index 1 is out of range for 1");
    studio.shader(&format!("{buffers} --texture photos[1]=noise")).refuses("photos[0]=FILE");
}

#[test]
fn slang_pointers_and_wgsl_halves_are_in_buffers_too() {
    let slang = "[[vk::push_constant]] cbuffer P { uint* words; };
        [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) { uint* last = words + 3; *(last - i) = 7 + i; }";
    assert_eq!(Studio::with("a.slang", slang).words("a.slang --arg u32[4]", 0), [0, 0, 8, 7]);
    let wgsl = "enable f16; @group(0) @binding(0) var<storage, read_write> v: array<f16>;
        @group(0) @binding(1) var<storage, read_write> sum: u32;
        @compute @workgroup_size(1) fn main() { v[0] = v[1] * v[2]; sum = u32(v[0] + v[1]); }";
    assert_eq!(
        Studio::with("a.wgsl", wgsl).words("a.wgsl --arg f16[3]=0,2,3 --arg u32[1]", 1),
        [8]
    );
}
