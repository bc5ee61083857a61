//! Mesh files. All the triangles of a file are one draw.

mod gltf;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use shader::Mesh;

use crate::files;

const MAX_BYTES: u64 = 1 << 30;
/// And as many triangles.
const MAX_VERTICES: usize = 1 << 24;
/// What an attribute holds where a file gives it no value.
const UNSET: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

pub fn load(path: &Path) -> Result<Mesh> {
    let mut mesh = Mesh::default();
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "gltf" | "glb" => gltf::add(&mut mesh, path)?,
        "obj" => add_obj(&mut mesh, path)?,
        _ => bail!("expected a .gltf, .glb or .obj file"),
    }
    ensure!(!mesh.triangles.is_empty(), "it has no triangles");
    mesh.attributes.values_mut().for_each(|values| values.resize(mesh.vertices, UNSET));
    Ok(mesh)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    files::claim_input(path)?;
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{} is over 1 GiB", path.display());
    Ok(bytes)
}

/// Appends triangles that have vertices of their own.
fn add_part(
    mesh: &mut Mesh,
    attributes: Vec<(String, Vec<[f32; 4]>)>,
    triangles: &[[u32; 3]],
) -> Result<()> {
    let positions = attributes.iter().find(|(name, _)| name == "POSITION");
    let (first, count) = (mesh.vertices, positions.map_or(0, |(_, values)| values.len()));
    ensure!(
        triangles.as_flattened().iter().all(|&index| (index as usize) < count),
        "a triangle has a missing vertex"
    );
    ensure!(
        (first + count).max(mesh.triangles.len() + triangles.len()) <= MAX_VERTICES,
        "it has over {MAX_VERTICES} vertices or triangles"
    );
    for (name, values) in attributes.into_iter().filter(|(_, values)| !values.is_empty()) {
        ensure!(values.len() == count, "only some vertices have {name}");
        let all = mesh.attributes.entry(name).or_default();
        all.resize(first, UNSET);
        all.extend(values);
    }
    mesh.triangles
        .extend(triangles.iter().map(|corners| corners.map(|index| index + first as u32)));
    mesh.vertices += count;
    Ok(())
}

fn padded(numbers: &[f32]) -> [f32; 4] {
    std::array::from_fn(|at| numbers.get(at).copied().unwrap_or(UNSET[at]))
}

fn add_obj(mesh: &mut Mesh, path: &Path) -> Result<()> {
    let bytes = read(path)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let no_materials = |_: &Path| Ok(Default::default());
    let (models, _) =
        tobj::load_obj_buf(&mut text.as_bytes(), &tobj::GPU_LOAD_OPTIONS, no_materials)?;
    for tobj::Model { mesh: part, .. } in models {
        // OBJ counts rows of a texture from the bottom, and glTF from the top.
        let from_top = part.texcoords.chunks(2).flat_map(|uv| [uv[0], 1.0 - uv[1]]).collect();
        let attributes = [
            ("POSITION", 3, &part.positions),
            ("NORMAL", 3, &part.normals),
            ("COLOR_0", 3, &part.vertex_color),
            ("TEXCOORD_0", 2, &from_top),
        ];
        let attributes = attributes.map(|(name, width, numbers)| {
            (name.into(), numbers.chunks(width).map(padded).collect())
        });
        add_part(mesh, attributes.into(), part.indices.as_chunks().0)?;
    }
    Ok(())
}
