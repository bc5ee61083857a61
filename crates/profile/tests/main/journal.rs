use std::fs;

use profile::{Journal, Notice, Profile, Severity, Sink, merge_journals};

use crate::{add_kernel, counts, launch};

fn names_and_warps(profile: &Profile) -> Vec<(&str, u64)> {
    profile
        .launches
        .iter()
        .map(|launch| (profile.kernel_of(launch).name.as_str(), launch.warps()))
        .collect()
}

#[test]
fn processes_merge_in_order_of_starting_and_share_what_is_equal() {
    let folder = tempfile::tempdir().unwrap();
    let [mut one, mut other] = [(); 2].map(|()| Journal::create(folder.path()).unwrap());
    let shared_in_one = add_kernel(&mut one, "shared");
    let unshared = add_kernel(&mut other, "own");
    let shared_in_other = add_kernel(&mut other, "shared");
    one.add_launch(launch(shared_in_one, 1, 30)).unwrap();
    other.add_launch(launch(unshared, 2, 20)).unwrap();
    other.add_launch(launch(shared_in_other, 1, 40)).unwrap();
    one.add_launch(launch(shared_in_one, 3, 10)).unwrap();
    one.add_notice(Notice { severity: Severity::Fault, message: "oh".into(), instruction: None })
        .unwrap();

    let profile = merge_journals(folder.path()).unwrap();
    assert_eq!(
        names_and_warps(&profile),
        [("shared", 3), ("own", 2), ("shared", 1), ("shared", 1)]
    );
    assert_eq!([profile.kernels.len(), profile.files.len(), profile.counts.len()], [2, 2, 3]);
    assert_eq!(profile.notices[0].message, "oh");
    for launch in &profile.launches {
        let kernel = profile.kernel_of(launch);
        assert_eq!(
            profile.file_of(kernel.instructions[0].source[0]).path,
            format!("{}.cu", kernel.name)
        );
        assert_eq!(*profile.counts_of(launch), counts(launch.warps()));
    }
}

#[test]
fn a_journal_cut_anywhere_gives_its_whole_launches() {
    let folder = tempfile::tempdir().unwrap();
    let mut journal = Journal::create(folder.path()).unwrap();
    let path = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let kernel = add_kernel(&mut journal, "only");
    let ends = [1, 2, 1].map(|warps| {
        journal.add_launch(launch(kernel, warps, 0)).unwrap();
        fs::metadata(&path).unwrap().len() as usize
    });
    let whole = fs::read(&path).unwrap();
    for cut in 0..=whole.len() {
        fs::write(&path, &whole[..cut]).unwrap();
        let finished = ends.iter().filter(|&&end| end <= cut).count();
        assert_eq!(merge_journals(folder.path()).unwrap().launches.len(), finished, "{cut}");
    }
}

#[test]
fn tables_are_still_shared_after_the_journal_has_forgotten_them() {
    let folder = tempfile::tempdir().unwrap();
    let mut journal = Journal::create(folder.path()).unwrap();
    let kernel = add_kernel(&mut journal, "only");
    for warps in (1..=33_000).chain([1]) {
        journal.add_launch(launch(kernel, warps, 0)).unwrap();
    }
    let profile = merge_journals(folder.path()).unwrap();
    assert_eq!((profile.counts.len(), profile.launches[33_000].counts), (33_000, 0));
}
