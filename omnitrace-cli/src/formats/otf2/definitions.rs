//! The definitions of an archive. They are gathered as the events are written, and numbered in the order of their use.

use std::collections::BTreeMap;
use std::hash::Hash;

use omnitrace_journal::format::name::Name;
use rustc_hash::FxHashMap;

use super::calls;
use super::communicators::Communicators;
use super::records::{Definition, LocationKind, NONE, Paradigm, Ref, Region, Role, Type, c_string};

/// The values of fields are strings of the archive too, and all of those stay in memory.
const MOST_VALUE_BYTES: usize = 64 << 20;
/// What a string takes besides its text.
const BYTES_A_STRING: usize = 48;

/// Numbers distinct things from 0.
struct Numbered<T>(FxHashMap<T, Ref>);

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T: Hash + Eq> Numbered<T> {
    fn of(&mut self, thing: T) -> Ref {
        let next = self.0.len() as Ref;
        *self.0.entry(thing).or_insert(next)
    }

    fn in_order(self) -> impl Iterator<Item = (Ref, T)> {
        BTreeMap::from_iter(self.0.into_iter().map(|(thing, id)| (id, thing))).into_iter()
    }
}

/// Both kinds share their numbers.
#[derive(PartialEq, Eq, Hash)]
enum Metric {
    Class { quantity: Ref },
    Instance { class: Ref, location: u64, process: Ref },
}

#[derive(Default)]
pub struct Definitions {
    strings: Numbered<Box<str>>,
    value_bytes: usize,
    regions: Numbered<Region>,
    /// Each with its name and its unit.
    attributes: Numbered<(Ref, Ref, Type)>,
    /// Each with its name, its description and its unit.
    quantities: Numbered<[Ref; 3]>,
    metrics: Numbered<Metric>,
    /// By what tells them apart, and their names.
    hosts: Numbered<(u32, Ref)>,
    processes: BTreeMap<Ref, Definition>,
    locations: BTreeMap<(Ref, u64), Definition>,
}

impl Definitions {
    pub fn string(&mut self, text: &str) -> Ref {
        self.strings.0.get(text).copied().unwrap_or_else(|| self.strings.of(text.into()))
    }

    /// The same for a field's value, while there is room.
    pub fn value(&mut self, text: &str) -> Option<Ref> {
        self.strings.0.get(text).copied().or_else(|| {
            self.value_bytes += text.len() + BYTES_A_STRING;
            (self.value_bytes <= MOST_VALUE_BYTES).then(|| self.string(text))
        })
    }

    pub fn region(&mut self, name: &Name, category: &str) -> Ref {
        let (paradigm, role) = match category {
            "mpi" => (Paradigm::Mpi, calls::role(&name.text)),
            "host" => (Paradigm::Compiler, Role::Function),
            "ompt" => (Paradigm::OpenMp, Role::Function),
            "kokkos" => (Paradigm::Kokkos, Role::Function),
            "pthread" => (Paradigm::Pthread, Role::Wrapper),
            "cuda_api" => (Paradigm::Cuda, Role::Wrapper),
            "device_cuda" => (Paradigm::Cuda, Role::Function),
            "rocm_hip" => (Paradigm::Hip, Role::Wrapper),
            "device_hip" => (Paradigm::Hip, Role::Function),
            _ => (Paradigm::User, Role::Function),
        };
        let origin = name.origin.as_deref().cloned().unwrap_or_default();
        let region = Region {
            name: self.string(&name.text),
            function: self.string(if origin.function.is_empty() { &name.text } else { &origin.function }),
            category: self.string(category),
            role,
            paradigm,
            file: self.string(if paradigm == Paradigm::Mpi { "MPI" } else { &origin.file }),
            line: origin.line,
        };
        self.regions.of(region)
    }

    pub fn attribute(&mut self, name: &str, unit: &str, kind: Type) -> Ref {
        let attribute = (self.string(name), self.string(unit), kind);
        self.attributes.of(attribute)
    }

    /// The metric that a location of this process records for a counter.
    pub fn metric(&mut self, name: &Name, location: u64, process: Ref) -> Ref {
        let about = name.quantity.as_deref().cloned().unwrap_or_default();
        let texts = [&*name.text, &about.description, &about.unit].map(|text| self.string(text));
        let quantity = self.quantities.of(texts);
        let class = self.metrics.of(Metric::Class { quantity });
        self.metrics.of(Metric::Instance { class, location, process })
    }

    /// With a `creator`, it stands for that process's devices.
    pub fn process(&mut self, id: Ref, name: &str, (host, host_name): (u32, &str), creator: Ref) {
        let (name, host_name) = (self.string(name), self.string(host_name));
        let node = 1 + self.hosts.of((host, host_name));
        self.processes.insert(id, Definition::Process { id, name, node, creator });
    }

    pub fn location(&mut self, id: u64, name: &str, kind: LocationKind, events: u64, process: Ref) {
        let name = self.string(name);
        self.locations.insert((process, id), Definition::Location { id, name, kind, events, process });
    }

    /// All of them, each after those that it refers to.
    pub fn finish(mut self, clock: Definition, job: Communicators) -> impl Iterator<Item = Definition> {
        let [machine, node, empty] = ["machine", "node", ""].map(|text| self.string(text));
        let of_job = self.of_job(job, empty);
        let root = Definition::Node { id: 0, name: machine, class: machine, parent: NONE };
        let host = move |(id, (_, name))| Definition::Node { id: id + 1, name, class: node, parent: 0 };
        let attribute = |(id, (name, unit, kind))| Definition::Attribute { id, name, unit, kind };
        let quantity = |(id, [name, description, unit]): (Ref, [Ref; 3])| Definition::Quantity {
            id,
            name,
            description,
            unit,
        };
        let metric = |(id, metric)| match metric {
            Metric::Class { quantity } => Definition::MetricClass { id, quantity },
            Metric::Instance { class, location, process } => {
                Definition::MetricInstance { id, class, location, process }
            }
        };
        let strings = self.strings.in_order().map(|(id, text)| Definition::String(id, c_string(&text)));
        ([clock].into_iter().chain(strings))
            .chain([root])
            .chain(self.hosts.in_order().map(host))
            .chain(self.processes.into_values())
            .chain(self.locations.into_values())
            .chain(self.regions.in_order().map(|(id, region)| Definition::Region(id, region)))
            .chain(of_job)
            .chain(self.attributes.in_order().map(attribute))
            .chain(self.quantities.in_order().map(quantity))
            .chain(self.metrics.in_order().map(metric))
    }

    /// The first location of a rank has the rank's number.
    fn of_job(&mut self, job: Communicators, no_name: Ref) -> Vec<Definition> {
        if job.all.is_empty() {
            return Vec::new();
        }
        let ranks = Definition::Ranks { id: 0, name: no_name, locations: (0..job.ranks.into()).collect() };
        let (mut groups, mut communicators) = (Numbered::default(), Vec::new());
        for (id, communicator) in (0..).zip(job.all) {
            let name =
                if communicator.is_world { "MPI_COMM_WORLD".into() } else { format!("Communicator {id}") };
            let (name, group) = (self.string(&name), 1 + groups.of(communicator.members));
            communicators.push(Definition::Communicator { id, name, group });
        }
        let group = |(id, members): (Ref, Vec<u32>)| Definition::Group {
            id: id + 1,
            name: no_name,
            ranks: members.into_iter().map(u64::from).collect(),
        };
        let first = [Definition::Mpi(self.string("MPI")), ranks];
        first.into_iter().chain(groups.in_order().map(group)).chain(communicators).collect()
    }
}
