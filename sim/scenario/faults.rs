//! Reading `[fault.NAME]`.

use super::{
    problem::{Problem, unknown},
    resolve::Resolver,
    setting::Setting,
};
use crate::{
    kernel::{
        Dist, Time,
        criteria::Term,
        plan::{Effect, Fault, Target, Trigger},
    },
    model::MAX_NODES,
};
use serde_json::Value;

pub(super) const TRIGGERS: [&str; 3] = ["at", "every", "on"];
const COMMON_KEYS: [&str; 10] =
    ["kind", "enabled", "at", "every", "on", "nth", "after", "chance", "pick", "name"];
const MAX_COUNT: u64 = 1_000_000_000;
const MAX_RATE: f64 = 1_000.0;

/// Each kind of fault, with its own keys and its effect.
#[rustfmt::skip]
pub(super) const KINDS: [(&str, &[&str], &str); 11] = [
    ("pause", &["node", "for", "task"], "The process, or one task of it, does not run."),
    ("cancel", &["node", "task"], "One task is dropped. The process lives."),
    ("crash", &["node", "for"], "Memory is lost and written data survives. It restarts after `for`."),
    ("power-loss", &["node", "for"], "A crash that also loses unsynced writes."),
    ("disk-loss", &["node", "for"], "A crash that loses the whole disk."),
    ("slow-disk", &["node", "sync", "for"], "Syncs take `sync`."),
    ("clock-step", &["node", "by"], "The wall clock jumps. `by` may be negative."),
    ("clock-drift", &["node", "rate", "for"], "Both clocks run at `rate` times true speed."),
    ("partition", &["between", "from", "to", "node", "for", "hold"], "Cuts two sides apart, one direction, or a node from all. Messages in flight are lost too."),
    ("delay", &["from", "to", "by", "for", "message"], "Adds latency, to all messages or one kind."),
    ("drop", &["from", "to", "for", "message", "count"], "Loses matching messages."),
];

pub(super) fn keys_of_kind(kind: &str) -> Option<&'static [&'static str]> {
    KINDS.iter().find(|(known, ..)| *known == kind).map(|(_, keys, _)| *keys)
}

fn declared(what: &str, terms: &[Term], name: &str, setting: &Setting) -> Result<String, Problem> {
    if terms.iter().any(|term| term.name == name) {
        return Ok(name.to_owned());
    }
    Err(setting.place.problem(unknown(what, name, terms.iter().map(|term| term.name))))
}

impl Resolver<'_> {
    /// The fault, or None if it is disabled. `others` are all the faults' names.
    pub fn fault(
        &self,
        name: &str,
        table: &Setting,
        others: &[&str],
    ) -> Result<Option<Fault>, Problem> {
        let Some(kind) = table.get("kind") else {
            let all_keys: Vec<_> =
                KINDS.iter().flat_map(|(_, keys, _)| *keys).chain(&COMMON_KEYS).copied().collect();
            table.only("fault key", &all_keys)?;
            let fix = match crate::model::closest(
                name,
                others.iter().copied().filter(|other| *other != name),
            ) {
                Some(guess) => format!("did you mean the fault `{guess}`?"),
                None => "add one, such as kind = \"pause\"".to_owned(),
            };
            return Err(table.key.problem(format!("the fault `{name}` has no `kind`; {fix}")));
        };
        let kind_name = kind.text()?;
        let keys = keys_of_kind(kind_name).ok_or_else(|| {
            kind.place.problem(unknown("kind of fault", kind_name, KINDS.map(|(kind, ..)| kind)))
        })?;
        table.only(&format!("{kind_name} key"), &[keys, &COMMON_KEYS].concat())?;
        // A variant may disable a fault just because its model or its size lacks the nodes.
        if table.read("enabled", Setting::flag)? == Some(false) {
            return Ok(None);
        }

        let trigger = self.trigger(name, table)?;
        let (nodes, peers) = self.targets(kind_name, table, &trigger)?;
        let forever = table.get("for").is_none_or(|length| length.json() == "forever");
        Ok(Some(Fault {
            name: table.read("name", Setting::text)?.unwrap_or(name).to_owned(),
            chance: table.read("chance", Setting::probability)?.unwrap_or(1.0),
            pick: table.read("pick", |pick| picked(pick, &nodes, &peers))?,
            length: if forever { None } else { table.read("for", |length| self.dist(length))? },
            effect: self.effect(kind_name, table)?,
            trigger,
            nodes,
            peers,
        }))
    }

    fn trigger(&self, name: &str, table: &Setting) -> Result<Trigger, Problem> {
        let mut given = TRIGGERS.into_iter().filter_map(|key| Some((key, table.get(key)?)));
        let Some((key, setting)) = given.next() else {
            return Err(table.key.problem(format!(
                "the fault `{name}` has no trigger; add `at`, `every` or `on`, as in at = \"5s\""
            )));
        };
        if let Some((second, extra)) = given.next() {
            return Err(extra.key.problem(format!(
                "the fault `{name}` has two triggers; keep `{key}` or `{second}`"
            )));
        }
        if key == "on" {
            return self.event_trigger(table, setting);
        }
        if let Some(extra) = table.get("nth").or(table.get("after")) {
            return Err(extra
                .key
                .problem(format!("this goes with `on`, not with `{key}`; remove it")));
        }
        if key == "every" {
            let gap = self.gaps(setting)?;
            if gap.longest() == Time::ZERO {
                return Err(setting.expected("a gap above zero"));
            }
            return Ok(Trigger::Every(gap));
        }
        let time = self.dist(setting)?;
        let latest = if matches!(time, Dist::Exp(_) | Dist::LogNormal(..)) {
            Time::ZERO
        } else {
            time.longest()
        };
        if latest > self.duration {
            let message = format!(
                "{latest} is past the duration of {}; move the fault, or raise `duration`",
                self.duration
            );
            return Err(setting.place.problem(message));
        }
        Ok(Trigger::At(time))
    }

    fn event_trigger(&self, table: &Setting, on: &Setting) -> Result<Trigger, Problem> {
        let text = on.text()?;
        let (nodes, event) = match text.split_once(':') {
            Some((pattern, event)) => {
                (self.matching(&pattern.split(',').map(str::trim).collect(), on)?, event)
            }
            None => (Target::All, text),
        };
        let nth =
            match table.get("nth") {
                Some(nth) if nth.json() == "every" => None,
                Some(nth) => Some(nth.count(MAX_COUNT).map_err(|_| {
                    nth.expected("\"every\", or a whole number from 1 to 1000000000")
                })?),
                None => Some(1),
            };
        Ok(Trigger::On {
            nodes,
            event: declared("event", &self.model.entry.about.events, event.trim(), on)?,
            nth,
            after: table.read("after", |after| self.dist(after))?.unwrap_or(Time::ZERO.into()),
        })
    }

    fn targets(
        &self,
        kind: &str,
        table: &Setting,
        trigger: &Trigger,
    ) -> Result<(Target, Target), Problem> {
        let [node, between, from, to] = ["node", "between", "from", "to"].map(|key| table.get(key));
        let side = |side: Option<&Setting>| side.map_or(Ok(Target::All), |side| self.nodes(side));
        match (node, between, from.or(to)) {
            (Some(node), None, None) => Ok((self.nodes(node)?, Target::All)),
            (None, Some(between), None) => match between.json() {
                Value::Array(sides) if sides.len() == 2 => {
                    Ok((self.matching(&sides[0], between)?, self.matching(&sides[1], between)?))
                }
                _ => Err(between.expected("two sides, as in [\"client-1\", [\"redis-1\", \"redis-2\"]]")),
            },
            (None, None, Some(_)) => Ok((side(from)?, side(to)?)),
            (None, None, None) if matches!(kind, "delay" | "drop") => Ok((Target::All, Target::All)),
            (None, None, None) if matches!(trigger, Trigger::On { .. }) => Ok((Target::Emitter, Target::All)),
            (None, None, None) => {
                let example = self.model.nodes.first().map_or("*", String::as_str);
                Err(table.key.problem(format!("this {kind} names no node; add one, as in node = \"{example}\"")))
            }
            _ => Err(table.key.problem("this partition is written in two ways; keep `between`, or `from` and `to`, or `node`")),
        }
    }

    fn effect(&self, kind: &str, table: &Setting) -> Result<Effect, Problem> {
        let about = &self.model.entry.about;
        let need = |key: &str, example: &str| {
            let missing = || {
                table.key.problem(format!(
                    "a {kind} fault needs `{key}`; add it, as in {key} = {example}"
                ))
            };
            table.get(key).ok_or_else(missing)
        };
        let task = |task: &Setting| declared("task", &about.tasks, task.text()?, task);
        let message = table
            .read("message", |kind| declared("message", &about.messages, kind.text()?, kind))?;
        Ok(match kind {
            "pause" => Effect::Pause { task: table.read("task", task)? },
            "cancel" => Effect::Cancel { task: task(need("task", "\"NAME\"")?)? },
            "crash" => Effect::Crash,
            "power-loss" => Effect::PowerLoss,
            "disk-loss" => Effect::DiskLoss,
            "slow-disk" => Effect::SlowDisk { sync: self.dist(need("sync", "\"500ms\"")?)? },
            "clock-step" => Effect::ClockStep { by: self.signed_dist(need("by", "\"-2s\"")?)? },
            "clock-drift" => {
                let rate = need("rate", "1.01")?;
                let speed = rate
                    .json()
                    .as_f64()
                    .filter(|speed| (1.0 / MAX_RATE..=MAX_RATE).contains(speed));
                let refusal = || {
                    rate.expected(
                        "a rate above zero, within the limits of 0.001 and 1000: 1.01 runs 1% fast",
                    )
                };
                Effect::ClockDrift { rate: speed.ok_or_else(refusal)? }
            }
            "partition" => Effect::Partition {
                both_ways: table.get("from").or(table.get("to")).is_none(),
                hold: table.read("hold", Setting::flag)?.unwrap_or(false),
            },
            "delay" => Effect::Delay { by: self.dist(need("by", "\"2s\"")?)?, message },
            _ => Effect::Drop {
                message,
                count: table.read("count", |count| count.count(MAX_COUNT))?,
            },
        })
    }
}

/// `pick`, if each listed side has that many nodes, and the second some that the first has not taken.
fn picked(pick: &Setting, nodes: &Target, peers: &Target) -> Result<usize, Problem> {
    let count = pick.count(MAX_NODES as u64)? as usize;
    let enough = match (nodes, peers) {
        // How many nodes have a role is known only when the fault fires.
        (Target::Roles { .. }, _) | (_, Target::Roles { .. }) => true,
        (Target::These(first), Target::These(second)) => {
            let shared = second.iter().filter(|node| nodes.covers(**node)).count();
            count <= first.len() && shared.min(count) < second.len()
        }
        (Target::These(listed), _) | (_, Target::These(listed)) => count <= listed.len(),
        _ => {
            return Err(pick
                .key
                .problem("`pick` has no nodes to pick from; name them, as in node = \"*\""));
        }
    };
    enough.then_some(count).ok_or_else(|| {
        pick.place.problem(format!("too few nodes match to pick {count}; pick fewer"))
    })
}
