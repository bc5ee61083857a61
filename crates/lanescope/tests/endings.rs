//! A run that was cut short is never shown as whole, and Ctrl-C leaves nothing behind.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::sandbox::{Outcome, Sandbox, project_file, through, toolchain};

/// `programs/rough.cu`, built once for all the tests.
pub fn rough() -> String {
    let source = project_file("crates/lanescope/tests/programs/rough.cu");
    toolchain().build_program(source.as_ref(), 90, &[]).unwrap().path.display().to_string()
}

fn ending(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(&sandbox.read("p.json")).unwrap()["ending"].clone()
}

#[test]
fn every_report_says_first_that_a_run_was_cut_short() {
    for (mode, status, how) in [
        ("crash", 139, " by SIGSEGV."),
        ("terminated", 143, " in `endless` by SIGTERM."),
        ("fault", 1, " in `last` by a fault."),
        ("refused", 0, ": a launch of `last` was refused."),
        ("no-stream", 0, ": a launch of `last` was refused."),
        ("fail", 3, ": the program failed with status 3."),
    ] {
        let sandbox = Sandbox::new();
        let sentence = format!("The run was cut short{how}");
        let opens =
            |text: &str| assert!(text.lines().next().unwrap().contains(&sentence), "{text}");
        let run = sandbox.lanescope(&["run", "-o", "p.json", "--html", "p.html", &rough(), mode]);
        opens(&run.exits_with(status).stderr);
        assert!(sandbox.read("p.html").contains(&format!("\"ending\":\"{sentence}")));
        opens(&sandbox.lanescope(&["report", "p.json"]).succeeds().stdout);
        opens(&sandbox.lanescope(&["report", "p.json", "--csv", "launches"]).succeeds().stderr);
        opens(&sandbox.lanescope(&["diff", "p.json", "p.json"]).succeeds().stdout);
        opens(&sandbox.lanescope(&["check", "p.json", "--max-waste=100"]).exits_with(1).stdout);
    }
}

#[test]
fn a_script_cannot_hide_a_launch_that_never_finished() {
    let sandbox = Sandbox::new();
    let script = r#""$0" terminated; true"#;
    sandbox.lanescope(&["run", "-o", "p.json", "sh", "-c", script, &rough()]).succeeds();
    let cut = json!({"cause": "abandoned_launch", "kernel": "endless(int volatile*)"});
    assert_eq!(ending(&sandbox), json!({"cut_short": cut}));
}

#[test]
fn a_run_is_whole_if_every_chosen_launch_finished() {
    let sandbox = Sandbox::new();
    let program = rough();
    for (words, recorded) in [
        (&["--launch-count=1", "--stop-when-done", &program, "crash"][..], "stopped"),
        (&["--kernel-name=quick", &program, "refused"], "finished"),
    ] {
        sandbox.lanescope(&[&["run", "-o", "p.json"], words].concat()).succeeds();
        assert_eq!(ending(&sandbox), recorded);
        sandbox.lanescope(&["check", "p.json", "--max-waste=100"]).succeeds();
    }
    sandbox.lanescope(&["run", "-o", "cut.json", &program, "fail"]).exits_with(3);
    sandbox.lanescope(&["check", "p.json", "--baseline=cut.json"]).refuses("cannot be a baseline");
}

#[test]
#[cfg(feature = "shader")]
fn no_verdict_rests_on_the_waves_before_a_fault() {
    let shader = "void mainImage(out vec4 c, in vec2 p) {
          float a[2] = float[2](0.1, 0.2);
          c = vec4(a[int(p.y) / 10]);
          if (p.y > 100.0) c = sin(c);
        }";
    let sandbox = Sandbox::new();
    let run = sandbox.write("a.glsl", shader).lanescope(&["shader", "a.glsl", "-o", "p.json"]);
    let run = run.exits_with(1).prints("cover only the waves that ran").prints("no verdict");
    for claim in ["per wave", "cycles", "the branch", "ever idle"] {
        assert!(!run.stdout.contains(claim), "{claim}: {}", run.stdout);
    }
    assert_eq!(ending(&sandbox)["cut_short"]["cause"], "fault");
}

/// lanescope with a temporary folder of its own, and with no signal ignored.
fn start(sandbox: &Sandbox, words: &[&str]) -> Child {
    fs::create_dir_all(sandbox.path("tmp")).unwrap();
    let mut command = through("env", &["--default-signal"], &sandbox.command(words));
    command.env("TMPDIR", sandbox.path("tmp")).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn temporary_files(sandbox: &Sandbox) -> usize {
    fs::read_dir(sandbox.path("tmp")).unwrap().count()
}

fn is_running(process: &str) -> bool {
    let status = fs::read_to_string(Path::new("/proc").join(process.trim()).join("status"));
    status.is_ok_and(|status| !status.contains("State:\tZ"))
}

#[test]
fn an_interrupted_run_is_cut_short_and_leaves_no_process_whatever_the_program_does() {
    let sandbox = Sandbox::new();
    let script = r#""$0" fine; trap 'exit 0' INT
        setsid sh -c 'trap "" INT TERM; echo $$; exec sleep 600' & wait"#;
    let mut run = start(&sandbox, &["run", "-o", "p.json", "sh", "-c", script, &rough()]);
    let mut stubborn = String::new();
    BufReader::new(run.stdout.as_mut().unwrap()).read_line(&mut stubborn).unwrap();
    assert!(is_running(&stubborn));
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    Outcome::from(run.wait_with_output().unwrap()).succeeds().says("cut short by SIGINT");
    assert!(!is_running(&stubborn));
    assert_eq!(temporary_files(&sandbox), 0);
}

#[test]
fn ctrl_c_during_a_build_or_a_lone_kernel_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("p.json", "earlier").write("a.cu", "#include \"never.h\"\n");
    // The compiler waits for this header for ever.
    Outcome::of(Command::new("mkfifo").arg(sandbox.path("never.h"))).succeeds();
    sandbox.write("a.sass", "/*0000*/ IADD3 R0, R0, 0x1, RZ;\n/*0010*/ BRA 0x0;\n");
    for words in [["run", "-o", "p.json", "a.cu"], ["kernel", "-o", "p.json", "a.sass"]] {
        let run = start(&sandbox, &words);
        while temporary_files(&sandbox) == 0 {
            thread::sleep(Duration::from_millis(10));
        }
        kill_process(Pid::from_child(&run), Signal::INT).unwrap();
        let output = run.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(Signal::INT.as_raw()), "{output:?}");
        assert_eq!(temporary_files(&sandbox), 0);
        // A launch that had begun is reported as cut short.
        assert!(output.stderr.is_empty() || words[0] == "kernel", "{output:?}");
        assert_eq!(sandbox.read("p.json"), "earlier");
    }
}
