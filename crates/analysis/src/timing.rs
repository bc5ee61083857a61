//! The time of launches, one by one and summed.

use std::cell::RefCell;
use std::collections::HashMap;

use profile::{Dim3, Launch, Profile, Schedule};

use crate::cost::Workload;
use crate::samples;
use crate::study::Study;
use crate::{Cost, Known, Limit, Time};

/// A kernel's what-ifs are worked out for this many of its launches.
const REPRESENTATIVES: usize = 3;

/// All that a launch's analysis depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Likeness {
    kernel: usize,
    counts: usize,
    shape: (Dim3, Dim3, u32),
    schedule: Option<Schedule>,
    /// Known by its place in memory.
    sampled: Option<*const Launch>,
}

pub struct Timing<'a> {
    profile: &'a Profile,
    /// For each launch, the one whose sample speaks for it.
    pub sampled: Vec<Option<&'a Launch>>,
    /// Programs repeat launches by the thousand.
    known: RefCell<HashMap<Likeness, (Cost, Time)>>,
}

impl<'a> Timing<'a> {
    pub fn new(profile: &'a Profile) -> Timing<'a> {
        Timing { profile, sampled: samples::sampled_launches(profile), known: RefCell::default() }
    }

    pub fn workload(&self, study: &Study, index: usize) -> Workload {
        let launch = &self.profile.launches[index];
        let traffic = self.sampled[index].and_then(samples::traffic);
        Workload::new(&study.model, launch, self.profile.counts_of(launch).iter(), traffic)
    }

    pub fn likeness(&self, index: usize) -> Likeness {
        let Launch { kernel, counts, grid, block, wave, schedule, .. } =
            self.profile.launches[index];
        let sampled = self.sampled[index].map(std::ptr::from_ref);
        Likeness { kernel, counts, shape: (grid, block, wave), schedule, sampled }
    }

    /// Whether the profile has all the launch's memory traffic, without which no time can be told.
    pub fn knows_traffic(&self, index: usize) -> bool {
        let launch = &self.profile.launches[index];
        let is_counted =
            || self.profile.counts_of(launch).spans().any(|(_, counts)| counts.sectors.is_some());
        !launch.is_partial() && (launch.schedule.is_some() || is_counted())
    }

    pub fn of_launch(&self, study: &Study, index: usize) -> (Cost, Option<Time>) {
        let estimate = || {
            let (model, workload) = (&study.model, self.workload(study, index));
            let estimate = model.time(&workload);
            let time = Time {
                microseconds: estimate.microseconds,
                is_measured: false,
                limit: estimate.limit(),
                is_small: estimate.is_mostly_overhead() || workload.waves(model) < 1.0,
            };
            let traffic = match self.knows_traffic(index) {
                false => Known::Not,
                true if self.sampled[index].is_some() => Known::Sampled,
                true => Known::Counted,
            };
            let ((cycles, limit), (arithmetic, _)) =
                (model.cycles(model.demand(&workload)), model.cycles(model.arithmetic(&workload)));
            (Cost { cycles, limit, arithmetic, traffic }, time)
        };
        let (cost, time) =
            *self.known.borrow_mut().entry(self.likeness(index)).or_insert_with(estimate);
        let time = match self.profile.launches[index].measured_nanoseconds {
            Some(measured) => {
                Some(Time { microseconds: measured as f64 / 1000.0, is_measured: true, ..time })
            }
            None => self.knows_traffic(index).then_some(time),
        };
        (cost, time)
    }

    /// The limit and the size are those of the launches that take most of the time.
    pub fn of_launches(&self, study: &Study, launches: &[usize]) -> (Cost, Option<Time>) {
        let (costs, times): (Vec<_>, Vec<_>) =
            launches.iter().map(|&index| self.of_launch(study, index)).unzip();
        let cost = Cost {
            cycles: costs.iter().map(|cost| cost.cycles).sum(),
            limit: heaviest(costs.iter().map(|cost| (cost.limit, cost.cycles))),
            arithmetic: costs.iter().map(|cost| cost.arithmetic).sum(),
            traffic: costs.iter().map(|cost| cost.traffic).max().unwrap_or(Known::Not),
        };
        let time = times.into_iter().collect::<Option<Vec<_>>>().map(|times| {
            let microseconds: f64 = times.iter().map(|time| time.microseconds).sum();
            let small: f64 =
                times.iter().filter(|time| time.is_small).map(|time| time.microseconds).sum();
            Time {
                microseconds,
                is_measured: times.iter().all(|time| time.is_measured),
                limit: heaviest(times.iter().map(|time| (time.limit, time.microseconds))),
                is_small: 2.0 * small > microseconds,
            }
        });
        (cost, time)
    }

    /// Launches that each stand for an equal part of the time of all. One may stand for several parts.
    pub fn representatives(&self, study: &Study, launches: &[usize]) -> Vec<usize> {
        let weight = |index: usize| {
            let (cost, time) = self.of_launch(study, index);
            (time.map_or(cost.cycles, |time| time.microseconds), index)
        };
        let mut launches: Vec<_> = launches.iter().copied().map(weight).collect();
        launches.sort_by(|a, b| b.0.total_cmp(&a.0));
        let all: f64 = launches.iter().map(|(time, _)| time).sum();
        let at_part = |part: usize| {
            let mut left = all * (part as f64 + 0.5) / REPRESENTATIVES as f64;
            let mut passed = launches.iter().skip_while(|(time, _)| {
                left -= time;
                left > 0.0
            });
            passed.next().map_or(launches[0].1, |&(_, index)| index)
        };
        let mut chosen: Vec<_> = (0..REPRESENTATIVES).map(at_part).collect();
        if chosen.iter().all(|&index| self.likeness(index) == self.likeness(chosen[0])) {
            chosen.truncate(1);
        }
        chosen
    }
}

fn heaviest(limits: impl Iterator<Item = (Limit, f64)>) -> Limit {
    let mut sums = std::collections::BTreeMap::<_, f64>::new();
    limits.for_each(|(limit, weight)| *sums.entry(limit).or_default() += weight);
    sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Limit::Issue, |(limit, _)| limit)
}
