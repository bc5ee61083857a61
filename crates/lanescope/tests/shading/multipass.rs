//! Shadertoy's JSON exports.

use serde_json::{Value, json};

use super::Studio;

const BUFFER_A: &str = "4dXGR8";
const BUFFER_B: &str = "XsXGR8";

fn tab(kind: &str, id: &str, inputs: &[(&str, &str)], statements: &str) -> Value {
    let input = |(&(kind, id), channel): (&(&str, &str), u32)| {
        json!({"channel": channel, "type": kind, "id": id, "filepath": "/media/a/rock.png",
            "sampler": {"filter": "nearest", "wrap": "clamp", "vflip": "true", "srgb": "false"}})
    };
    json!({
        "type": kind,
        "outputs": [{"id": id, "channel": 0}],
        "inputs": inputs.iter().zip(0..).map(input).collect::<Vec<_>>(),
        "code": format!("void mainImage(out vec4 o, vec2 at) {{\n{statements}\n}}"),
    })
}

fn export(mut tabs: Vec<Value>) -> Studio {
    tabs.push(
        json!({"type": "common", "code": "#define AT(channel) texelFetch(channel, ivec2(at), 0)"}),
    );
    Studio::with("a.json", json!([{"ver": "0.1", "renderpass": tabs}]).to_string())
}

#[test]
fn buffers_hold_floats_and_feed_back_in_the_order_of_their_letters() {
    let both = [("buffer", BUFFER_A), ("buffer", BUFFER_B)];
    let studio = export(vec![
        tab(
            "image",
            "4dfGRr",
            &both,
            "o = vec4(-AT(iChannel0).a / 1000., AT(iChannel1).xy, 1) / 255.;",
        ),
        tab("buffer", BUFFER_B, &both, "o = vec4(AT(iChannel0).x, 60. * iTime, 0, 0);"),
        tab(
            "buffer",
            BUFFER_A,
            &both,
            "o = AT(iChannel0);\nif (iFrame > 0) o += vec4(floor(at.y), 0, 0, -1000);",
        ),
    ]);
    let picture = studio.draw("a.json --size 1x2 --frames 4");
    assert_eq!(picture.as_raw(), &[3, 3, 3, 255, 3, 0, 3, 255]);
    let launches = studio.table("a.json --size 1x2 --frames 2 --html a.html", "launches");
    let kernels: Vec<_> = launches.iter().map(|row| row["kernel"].as_str()).collect();
    assert_eq!(kernels, ["Buffer A", "Buffer B", "Image", "Buffer A", "Buffer B", "Image"]);
    assert!(studio.report("a.json --size 1x2").contains("Never ran: part of Buffer A:3."));
    assert!(!studio.report("a.json --size 1x2 --frames 2").contains("Never ran"));
}

#[test]
fn a_missing_picture_is_made_up_for_every_tab_that_it_reaches() {
    let studio = export(vec![
        tab("buffer", BUFFER_A, &[("texture", "XdX3Rn")], "o = AT(iChannel0);"),
        tab(
            "image",
            "4dfGRr",
            &[("buffer", BUFFER_A)],
            "o = AT(iChannel0);\nif (o.x > .5) o = sin(o);",
        ),
    ]);
    let report = studio.report("a.json --size 4x8");
    assert!(
        report.contains("iChannel0 = noise for a picture") && report.contains("no verdict"),
        "{report}"
    );
    let rock = image::RgbaImage::from_fn(4, 8, |x, y| [x as u8, y as u8, 0, 255].into());
    rock.save(studio.0.path("other.png")).unwrap();
    assert_eq!(studio.draw("a.json --size 4x8 --texture BufferA.iChannel0=other.png"), rock);
    rock.save(studio.0.path("rock.png")).unwrap();
    assert!(!studio.report("a.json --size 4x8").contains("ade up"));
    studio.shader("a.json --texture iChannel3=noise").refuses("the export has BufferA.iChannel0");
}

#[test]
fn a_bad_export_names_its_cause() {
    export(vec![tab("image", "", &[], "\noops;")])
        .shader("a.json")
        .refuses("a.json/Image:3: 'oops'");
    export(vec![tab("cubemap", "", &[], "")])
        .shader("a.json")
        .refuses("`cubemap` is not supported");
    Studio::with("a.json", "{}").shader("a.json").refuses("missing field `renderpass`");
}
