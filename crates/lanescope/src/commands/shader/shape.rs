//! How many pixels or workgroups there are, and how they make up waves.

use anyhow::{Result, bail, ensure};
use profile::Dim3;
use shader::{Launch, Program, Shape, Stage, default_tile};

use super::settings::Setting;
use crate::options::parse_size;

const DEFAULT_SIZE: [u32; 2] = [640, 360];
const MAX_SIDE: u32 = 16384;
const MAX_GROUPS: u64 = 1 << 32;

#[derive(clap::Args)]
#[command(next_help_heading = "Launching")]
#[group(id = "shape")]
pub struct Args {
    /// The picture's size in pixels [default: 640x360]
    #[arg(long, value_name = "WxH", value_parser = parse_area)]
    size: Option<[u32; 2]>,

    /// Lanes in a wave [default: 32, or as --tile or --arch implies]
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    wave: Option<u32>,

    /// The pixels that share a wave [default: 4x8 for 32 lanes, as on NVIDIA's GPUs; 8x8 for 64]
    #[arg(long, value_name = "WxH", value_parser = parse_area)]
    tile: Option<[u32; 2]>,

    /// Workgroups of a compute shader [default: enough to cover --size if that is given, or 1]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_size)]
    groups: Option<Dim3>,
}

impl Args {
    pub fn size(&self) -> [u32; 2] {
        self.size.unwrap_or(DEFAULT_SIZE)
    }

    /// Takes a line of an inputs file, unless it is for other options. The command line wins.
    pub fn take(&mut self, Setting { option, value, .. }: &Setting) -> Result<bool> {
        match option.as_str() {
            "--size" => self.size = self.size.or(Some(parse_area(value)?)),
            "--groups" => self.groups = self.groups.or(Some(parse_size(value)?)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn settings(&self) -> Vec<Setting> {
        let size =
            self.size.map(|[width, height]| Setting::new("--size", format!("{width}x{height}")));
        size.into_iter().chain(self.groups.map(|groups| Setting::new("--groups", groups))).collect()
    }

    /// The lanes in a wave, if the options say.
    pub fn wave(&self) -> Option<u32> {
        self.wave.or(self.tile.map(|[x, y]| if x * y == 64 { 64 } else { 32 }))
    }

    /// The launch's shape, and the lanes in a wave.
    pub fn choose(&self, program: &Program, drivers_wave: Option<u32>) -> Result<(Shape, u32)> {
        let wave = self.wave().or(drivers_wave).unwrap_or(32);
        if program.stage == Stage::Compute {
            ensure!(
                self.tile.is_none(),
                "--tile is for fragment shaders, and this is a compute shader"
            );
            let [across, down, _] = program.group_size;
            let covering =
                self.size.map(|[width, height]| [width.div_ceil(across), height.div_ceil(down), 1]);
            let groups = self.groups.unwrap_or(Dim3(covering.unwrap_or([1; 3])));
            ensure!(groups.volume() <= MAX_GROUPS, "there may be at most {MAX_GROUPS} workgroups");
            return Ok((Shape::Groups(groups.0), wave));
        }
        ensure!(
            self.groups.is_none(),
            "--groups is for compute shaders, and this is a fragment shader"
        );
        let tile @ [width, height] = self.tile.unwrap_or(default_tile(wave));
        ensure!(
            width * height == wave,
            "a tile of {width}x{height} has {} pixels, but a wave has {wave} lanes",
            width * height
        );
        ensure!(
            width % 2 == 0 && height % 2 == 0,
            "a tile is made of 2x2 quads, so its sides must be even"
        );
        Ok((Shape::Pixels { size: self.size(), tile }, wave))
    }
}

/// The same launch in waves of 64 for 32, or of 32 for 64.
pub fn at_other_width(launch: Launch) -> Launch {
    let wave = if launch.wave == 32 { 64 } else { 32 };
    let shape = match launch.shape {
        Shape::Pixels { size, .. } => Shape::Pixels { size, tile: default_tile(wave) },
        other => other,
    };
    Launch { wave, shape, ..launch }
}

fn parse_area(text: &str) -> Result<[u32; 2]> {
    let Dim3([width, height, _]) = parse_size(&text.to_lowercase())?;
    ensure!(
        text.matches([',', 'x', 'X']).count() == 1,
        "expected a width and a height, as in 64x64"
    );
    ensure!(width.max(height) <= MAX_SIDE, "a side may be at most {MAX_SIDE}");
    Ok([width, height])
}

fn parse_wave(text: &str) -> Result<u32> {
    match text {
        "32" => Ok(32),
        "64" => Ok(64),
        _ => bail!("a wave has 32 or 64 lanes"),
    }
}
