//! Triangles, and which of their attributes each input of a vertex shader gets.

use std::collections::BTreeMap;

/// What inputs are usually called, in the order that they are tried.
const USUAL_NAMES: [(&str, &str); 9] = [
    ("tangent", "TANGENT"),
    ("norm", "NORMAL"),
    ("uv", "TEXCOORD_0"),
    ("tex", "TEXCOORD_0"),
    ("col", "COLOR_0"),
    ("weight", "WEIGHTS_0"),
    ("joint", "JOINTS_0"),
    ("pos", "POSITION"),
    ("vert", "POSITION"),
];

/// An input with one of these in its name is not the attribute that the rest of it suggests.
const OTHER_DATA: [&str; 3] = ["instance", "bitangent", "binormal"];

#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub vertices: usize,
    /// By glTF's names, each with a value for every vertex. One that is shorter ends as (0, 0, 0, 1).
    pub attributes: BTreeMap<String, Vec<[f32; 4]>>,
    pub triangles: Vec<[u32; 3]>,
    /// An input's name or location, and the attribute that the user chose for it.
    pub chosen: Vec<(String, String)>,
}

impl Mesh {
    pub(crate) fn attribute_for(&self, name: &str, location: u32) -> Option<&[[f32; 4]]> {
        let is_meant = |input: &str| input == name || input.parse() == Ok(location);
        let chosen = self.chosen.iter().rfind(|(input, _)| is_meant(input));
        let lowered = name.to_lowercase();
        let usual = USUAL_NAMES.iter().find(|(part, _)| lowered.contains(part));
        let usual = usual.filter(|_| !OTHER_DATA.iter().any(|part| lowered.contains(part)));
        // `inUV1` is the second set.
        let set = lowered.trim_start_matches(|letter: char| !letter.is_ascii_digit());
        let usual = usual.map(|&(_, attribute)| match attribute.strip_suffix("_0") {
            Some(kind) if !set.is_empty() => format!("{kind}_{set}"),
            _ => attribute.to_owned(),
        });
        let attribute = chosen.map(|(_, attribute)| attribute.clone()).or(usual)?;
        self.attributes.get(&attribute).map(Vec::as_slice)
    }
}
