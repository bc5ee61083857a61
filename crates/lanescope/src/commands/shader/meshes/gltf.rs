//! The geometry of a glTF 2.0 file: its scene's triangles, with the nodes' transforms applied.
//! The `gltf` crate also reads materials, skins and animations, and takes long to compile.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use shader::Mesh;

use super::{MAX_VERTICES, add_part, padded, read};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    extensions_required: Vec<String>,
    scene: usize,
    scenes: Vec<Scene>,
    nodes: Vec<Node>,
    meshes: Vec<Parts>,
    accessors: Vec<Accessor>,
    buffer_views: Vec<View>,
    buffers: Vec<Source>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scene {
    nodes: Vec<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    children: Vec<usize>,
    mesh: Option<usize>,
    matrix: Option<[f32; 16]>,
    translation: [f32; 3],
    rotation: [f32; 4],
    scale: Option<[f32; 3]>,
}

#[derive(Deserialize)]
struct Parts {
    primitives: Vec<Primitive>,
}

#[derive(Deserialize)]
struct Primitive {
    attributes: BTreeMap<String, usize>,
    indices: Option<usize>,
    mode: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Accessor {
    buffer_view: Option<usize>,
    byte_offset: usize,
    component_type: u32,
    normalized: bool,
    count: usize,
    r#type: String,
    sparse: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct View {
    buffer: usize,
    byte_offset: usize,
    byte_stride: Option<usize>,
}

#[derive(Deserialize)]
struct Source {
    uri: Option<String>,
}

/// Three axes and an origin.
type Transform = [[f32; 3]; 4];
const IDENTITY: Transform = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0; 3]];

pub(super) fn add(mesh: &mut Mesh, path: &Path) -> Result<()> {
    let bytes = read(path)?;
    let (json, binary) = chunks(&bytes).context("it is cut short")?;
    let document: Document = serde_json::from_str(&encoding_rs::UTF_8.decode(json).0)?;
    if let Some(name) =
        document.extensions_required.iter().find(|name| name.contains("compression"))
    {
        bail!("{name} is not supported; export it without compression");
    }
    let load = |source: &Source| match source
        .uri
        .as_deref()
        .map(|uri| (uri, uri.split_once(";base64,")))
    {
        None => Ok(binary.to_vec()),
        Some((_, Some((_, text)))) => Ok(BASE64_STANDARD.decode(text)?),
        Some((name, None)) => read(
            &path.with_file_name(&*percent_encoding::percent_decode_str(name).decode_utf8_lossy()),
        ),
    };
    let buffers = document.buffers.iter().map(load).collect::<Result<Vec<_>>>()?;
    let roots = &document.scenes.get(document.scene).context("it has no scene")?.nodes;
    let mut pending: Vec<_> = roots.iter().rev().map(|&root| (root, IDENTITY)).collect();
    let mut is_placed = vec![false; document.nodes.len()];
    while let Some((index, outer)) = pending.pop() {
        let node = document.nodes.get(index).context("a node is missing")?;
        ensure!(!std::mem::replace(&mut is_placed[index], true), "a node has two parents");
        let [x, y, z, origin] = node.transform();
        let transform = [
            apply(outer, x, 0.0),
            apply(outer, y, 0.0),
            apply(outer, z, 0.0),
            apply(outer, origin, 1.0),
        ];
        pending.extend(node.children.iter().rev().map(|&child| (child, transform)));
        let Some(parts) = node.mesh else { continue };
        for primitive in &document.meshes.get(parts).context("a mesh is missing")?.primitives {
            document.add_primitive(mesh, &buffers, primitive, transform)?;
        }
    }
    Ok(())
}

/// The JSON, and the binary chunk of a `.glb` file.
fn chunks(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    if !bytes.starts_with(b"glTF") {
        return Some((bytes, &[]));
    }
    let length = u32::from_le_bytes(*bytes.get(12..)?.first_chunk()?) as usize;
    let (json, rest) = bytes.get(20..)?.split_at_checked(length)?;
    Some((json, rest.get(8..).unwrap_or_default()))
}

impl Node {
    fn transform(&self) -> Transform {
        if let Some(matrix) = self.matrix {
            return [0, 4, 8, 12].map(|column| [0, 1, 2].map(|row| matrix[column + row]));
        }
        let ([x, y, z, w], scale) = (self.rotation, self.scale.unwrap_or([1.0; 3]));
        let axes = [
            [1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + z * w), 2.0 * (x * z - y * w)],
            [2.0 * (x * y - z * w), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + x * w)],
            [2.0 * (x * z + y * w), 2.0 * (y * z - x * w), 1.0 - 2.0 * (x * x + y * y)],
        ];
        let [a, b, c] = [0, 1, 2].map(|axis| axes[axis].map(|entry| entry * scale[axis]));
        [a, b, c, self.translation]
    }
}

/// `w` is 1 for a point, and 0 for a direction.
fn apply([a, b, c, origin]: Transform, [x, y, z]: [f32; 3], w: f32) -> [f32; 3] {
    [0, 1, 2].map(|row| a[row] * x + b[row] * y + c[row] * z + origin[row] * w)
}

fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Document {
    fn add_primitive(
        &self,
        mesh: &mut Mesh,
        buffers: &[Vec<u8>],
        primitive: &Primitive,
        transform: Transform,
    ) -> Result<()> {
        let [a, b, c, _] = transform;
        // Normals take the inverse transpose, which is this but for its scale.
        let cofactors = [cross(b, c), cross(c, a), cross(a, b), [0.0; 3]];
        let handedness = dot(a, cofactors[0]).signum();
        let unit = |vector: [f32; 3], sign: f32| {
            vector.map(|entry| sign * entry / dot(vector, vector).sqrt().max(f32::MIN_POSITIVE))
        };
        let mut attributes = Vec::new();
        for (name, &accessor) in &primitive.attributes {
            let (numbers, width) = self.numbers(buffers, accessor).with_context(|| name.clone())?;
            let numbers: Vec<_> = numbers.into_iter().map(|number| number as f32).collect();
            let moved = |[x, y, z, w]: [f32; 4]| {
                let [x, y, z] = match name.as_str() {
                    "POSITION" => apply(transform, [x, y, z], 1.0),
                    "NORMAL" => unit(apply(cofactors, [x, y, z], 0.0), handedness),
                    "TANGENT" => unit(apply(transform, [x, y, z], 0.0), 1.0),
                    _ => [x, y, z],
                };
                [x, y, z, w]
            };
            attributes.push((
                name.clone(),
                numbers.chunks(width).map(padded).map(moved).collect::<Vec<_>>(),
            ));
        }
        let indices: Vec<u32> = match primitive.indices {
            Some(accessor) => {
                self.numbers(buffers, accessor)?.0.into_iter().map(|index| index as u32).collect()
            }
            None => (0..attributes.first().map_or(0, |(_, values)| values.len() as u32)).collect(),
        };
        let starts = 0..indices.len().saturating_sub(2);
        let mut triangles: Vec<[u32; 3]> = match primitive.mode.unwrap_or(4) {
            4 => indices.as_chunks().0.to_vec(),
            5 => starts
                .map(|at| [at, at + 1 + at % 2, at + 2 - at % 2].map(|at| indices[at]))
                .collect(),
            6 => starts.map(|at| [at + 1, at + 2, 0].map(|at| indices[at])).collect(),
            _ => bail!("it has points or lines, and only triangles can be drawn"),
        };
        // A mirror would turn front faces into back faces.
        triangles.iter_mut().filter(|_| handedness < 0.0).for_each(|corners| corners.swap(1, 2));
        add_part(mesh, attributes, &triangles)
    }

    /// An accessor's numbers, and how many make an element.
    fn numbers(&self, buffers: &[Vec<u8>], accessor: usize) -> Result<(Vec<f64>, usize)> {
        let accessor = self.accessors.get(accessor).context("an accessor is missing")?;
        ensure!(accessor.sparse.is_none(), "a sparse accessor is not supported");
        ensure!(
            accessor.count <= 3 * MAX_VERTICES,
            "it has over {MAX_VERTICES} vertices or triangles"
        );
        let width =
            ["SCALAR", "VEC2", "VEC3", "VEC4"].iter().position(|name| *name == accessor.r#type);
        let width = 1 + width.context("an accessor is neither a scalar nor a vector")?;
        let (size, greatest, decode): (usize, f64, fn(u32) -> f64) = match accessor.component_type {
            5120 => (1, 127.0, |bits| (bits as i8).into()),
            5121 => (1, 255.0, f64::from),
            5122 => (2, 32767.0, |bits| (bits as i16).into()),
            5123 => (2, 65535.0, f64::from),
            5125 => (4, 1.0, f64::from),
            5126 => (4, 1.0, |bits| f32::from_bits(bits).into()),
            other => bail!("an accessor has the unknown component type {other}"),
        };
        let view = accessor.buffer_view.and_then(|view| self.buffer_views.get(view));
        let view = view.context("a buffer view is missing")?;
        let stride = view.byte_stride.unwrap_or(size * width);
        let number = |index: usize| {
            let bytes =
                buffers.get(view.buffer)?.get(view.byte_offset..)?.get(accessor.byte_offset..)?;
            let bytes = bytes
                .get(stride.checked_mul(index / width)?..)?
                .get(index % width * size..)?
                .get(..size)?;
            let number = decode(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte)));
            Some(if accessor.normalized { (number / greatest).max(-1.0) } else { number })
        };
        let numbers = (0..accessor.count * width).map(number).collect::<Option<_>>();
        Ok((numbers.context("an accessor runs past its buffer")?, width))
    }
}
