//! Takes down what happens: for the checkers, the digest and the report.

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use rankle_observation::{
    Blame, Effect, Finding, FindingKind, Judgement, LockWord, Note, Observation, Observer,
    Obstacle, Pairing, Peek, Rank, Standstill,
};
use rankle_sim_core::{Actor, Record, RecordKind, Sim};

use super::Process;

/// A loop can break one rule a million times, and the first few tell all.
const FINDINGS_PER_GROUP_MAX: usize = 3;

/// What is done with each finding at the instant at which it is made. The checkers know nothing of it.
#[derive(Clone, Default)]
#[expect(clippy::type_complexity, reason = "each is named by its field")]
pub struct Screen {
    /// Adds its places in the program's source.
    pub locate: Option<Rc<dyn Fn(&mut Finding)>>,
    /// Gives the number of each suppression that matches it. If any does, it is only counted.
    pub suppress: Option<Rc<dyn Fn(&Finding) -> Vec<usize>>>,
}

/// What a machine has taken down of a run.
#[derive(Debug, Clone)]
pub struct Report {
    /// The rules that were broken, in the order in which they were.
    pub findings: Vec<Finding>,
    /// How many others each suppression has matched, by its number.
    pub suppressed: BTreeMap<usize, u64>,
    /// What else is worth knowing, one of each kind.
    pub notes: Vec<Note>,
    /// What kept the run from going on, and how, if anything did.
    pub obstacle: Option<(Obstacle, String)>,
    /// The [protocol paths](Process::note_path) that were taken.
    pub paths: Vec<[&'static str; 3]>,
}

pub(crate) struct Witness {
    sim: Sim,
    observer: RefCell<Box<dyn Observer>>,
    pub(crate) screen: RefCell<Screen>,
    findings: RefCell<Vec<Finding>>,
    suppressed: RefCell<BTreeMap<usize, u64>>,
    notes: RefCell<Vec<Note>>,
    aborted: Cell<bool>,
    /// What has kept the run from going on, and how.
    obstacle: OnceCell<(Obstacle, String)>,
    /// The first limit of rankle's or of the host's that the program has been told of.
    limit: OnceCell<String>,
    /// The protocol paths taken.
    paths: RefCell<Vec<[&'static str; 3]>>,
}

impl Witness {
    pub(super) fn new(sim: &Sim, observer: Box<dyn Observer>) -> Self {
        Self {
            sim: sim.clone(),
            observer: RefCell::new(observer),
            screen: RefCell::default(),
            findings: RefCell::default(),
            suppressed: RefCell::default(),
            notes: RefCell::default(),
            aborted: Cell::new(false),
            obstacle: OnceCell::new(),
            limit: OnceCell::new(),
            paths: RefCell::default(),
        }
    }

    pub(super) fn observe(&self, observation: Observation<'_>, memory: &dyn Peek) {
        self.record(observation);
        let mut judgement =
            Judgement { findings: Vec::new(), pairings: self.sim.is_traced().then(Vec::new) };
        self.observer.borrow_mut().observe(observation, memory, &mut judgement);
        judgement.pairings.into_iter().flatten().for_each(|pairing| self.record_pairing(pairing));
        judgement.findings.into_iter().for_each(|finding| self.report(finding));
    }

    fn record_pairing(&self, Pairing { receive, send, is_wildcard, text }: Pairing) {
        let kind = if is_wildcard { RecordKind::WildcardMatch } else { RecordKind::Match };
        self.sim.record(receive.caller().actor(), kind, Some(receive.subject()), || text);
        self.sim.amend(|record| record.object = Some(send.subject()));
    }

    /// The digest takes who did what and when, but no address and no payload.
    fn record(&self, observation: Observation<'_>) {
        match observation {
            Observation::Enter(id, call) => {
                self.sim.absorb(id.subject());
                let text = || format!("calls {call}");
                self.sim.record(id.caller().actor(), RecordKind::Enter, Some(id.subject()), text);
            }
            Observation::Return(id, call) => {
                self.sim.absorb(!id.subject());
                let text = || format!("returns from {}", call.function());
                self.sim.record(id.caller().actor(), RecordKind::Return, Some(id.subject()), text);
            }
            Observation::Effect(effect) => {
                self.sim.absorb(effect.operation.call.subject());
                self.sim
                    .absorb((effect.before.len() as u64) << 1 | u64::from(effect.after.is_some()));
                self.sim.amend(|record| describe_access(record, effect));
            }
            Observation::Acquired(rank, word, kind) => {
                self.record_lock(rank, word, || format!("now holds {word}, {kind}"))
            }
            Observation::LookingUp(id, lookup) => {
                let text = || format!("waits on {lookup}");
                self.sim.record(id.caller().actor(), RecordKind::Event, None, text);
            }
            Observation::Released(rank, word) => {
                self.record_lock(rank, word, || format!("begins to release {word}"))
            }
            Observation::Retry(rank, word, value) => {
                self.record_lock(rank, word, || {
                    format!("finds {value:#x} in {word}, and will try again")
                });
            }
            _ => {}
        }
    }

    fn record_lock(&self, rank: Rank, word: LockWord, text: impl FnOnce() -> String) {
        self.sim.record(rank.actor(), RecordKind::Event, None, text);
        self.sim.amend(|record| record.object = Some(word.object()));
    }

    pub(crate) fn report(&self, mut finding: Finding) {
        if let Some(limit) = self.limit.get() {
            return self.obstruct(Obstacle::Limit, limit.clone());
        }
        // Whatever else runs in that instant has lost its footing.
        if self.obstacle.get().is_some() {
            return;
        }
        let mut findings = self.findings.borrow_mut();
        let alike =
            |other: &&Finding| (other.kind, other.function) == (finding.kind, finding.function);
        if findings.iter().filter(alike).count() >= FINDINGS_PER_GROUP_MAX {
            return;
        }
        if !self.passes_screen(&mut finding) {
            return;
        }
        let job = Actor { role: "job", index: 0 };
        let actor = finding.calls.first().map_or(job, |call| call.caller().actor());
        let text = || format!("{}: {}", finding.kind, finding.message);
        finding.record = self.sim.record(actor, RecordKind::Finding, None, text);
        findings.push(finding);
    }

    fn passes_screen(&self, finding: &mut Finding) -> bool {
        let (screen, mut suppressed) = (self.screen.borrow(), self.suppressed.borrow_mut());
        screen.locate.iter().for_each(|locate| locate(finding));
        let matching = screen.suppress.as_ref().map(|it| it(finding)).unwrap_or_default();
        matching.iter().for_each(|&number| *suppressed.entry(number).or_default() += 1);
        // It may follow from what has been suppressed.
        if !suppressed.is_empty()
            && matches!(finding.kind, FindingKind::WrongValue | FindingKind::Crash)
        {
            finding.blame = Blame::Unknown;
        }
        matching.is_empty()
    }

    /// Reports what ends the job. Whatever else runs in that instant is not heard.
    pub(crate) fn abort(&self, finding: Finding) {
        if !self.aborted.replace(true) {
            self.report(finding);
            self.sim.halt();
        }
    }

    /// Ends the run for something that is not the program's fault or the runtime's.
    pub(crate) fn obstruct(&self, obstacle: Obstacle, cause: String) {
        self.obstacle.get_or_init(|| (obstacle, cause));
        self.sim.halt();
    }

    /// The program may cope with it. If it does not, it is not to blame.
    pub(crate) fn note_limit(&self, cause: String) {
        self.limit.get_or_init(|| cause);
    }

    pub(crate) fn take_report(&self) -> Report {
        let obstacle = self.obstacle.get().cloned();
        Report {
            findings: self.findings.take(),
            suppressed: self.suppressed.take(),
            notes: self.notes.take(),
            obstacle,
            paths: self.paths.take(),
        }
    }

    pub(super) fn standstill(&self, rank: Rank) -> Standstill {
        self.observer.borrow().standstill(rank)
    }

    pub(super) fn fewest_cycles(&self) -> Option<u32> {
        self.observer.borrow().fewest_cycles()
    }

    pub(crate) fn diagnose_hang(&self) -> Option<Finding> {
        self.observer.borrow().diagnose_hang()
    }

    /// Notes a protocol path, as three words that read as a phrase: what, how and through which.
    pub(crate) fn took(&self, path: [&'static str; 3]) {
        let mut paths = self.paths.borrow_mut();
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
}

impl Process {
    /// Shows the checkers something that has happened.
    pub fn observe(&self, observation: Observation<'_>) {
        self.host.observe(observation);
    }

    /// Reports a finding. The run goes on.
    pub fn report(&self, finding: Finding) {
        self.host.witness.report(finding);
    }

    /// Adds a note to the report, unless it has one of that kind.
    pub fn add_note(&self, note: Note) {
        let mut notes = self.host.witness.notes.borrow_mut();
        if notes.iter().all(|earlier| earlier.kind != note.kind) {
            notes.push(note);
        }
    }

    /// A few ranges that take in all of its memory in which a load or a store could race.
    pub fn watched(&self) -> Ref<'_, [Range<u64>]> {
        Ref::map(self.host.witness.observer.borrow(), |observer| observer.watched(self.rank()))
    }

    /// Reports a finding that ends the job.
    pub fn abort_job(&self, finding: Finding) {
        self.observe(Observation::Aborting(self.rank()));
        self.host.witness.abort(finding);
    }

    /// Ends the run for something that is not the program's fault or the runtime's.
    pub fn obstruct(&self, obstacle: Obstacle, cause: String) {
        self.host.witness.obstruct(obstacle, cause);
    }

    /// Notes a limit of rankle's that the program has been told of. If the program does not cope
    /// with it, the run is inconclusive.
    pub fn note_limit(&self, cause: String) {
        self.host.witness.note_limit(cause);
    }

    /// Notes a protocol path, as three words that read as a phrase: what, how and through which.
    pub fn note_path(&self, path: [&'static str; 3]) {
        self.host.witness.took(path);
    }
}

/// Marks the record of an effect on a window, and gives the values if it is of one element.
fn describe_access(record: &mut Record, effect: &Effect<'_>) {
    let own = record.subject == Some(effect.operation.call.subject());
    if !own
        || !matches!(record.kind, RecordKind::Event | RecordKind::Access)
        || !effect.is_at_target()
    {
        return;
    }
    record.kind = RecordKind::Access;
    let element = effect.operation.target_buffer.layout.element();
    if effect.len() == element.size() {
        let before = element.show(effect.before);
        record.detail = match effect.after {
            Some(after) => format!("{} over {before}", element.show(after)),
            None => format!("it holds {before}"),
        };
    }
}
