//! Reading `[draw]`: answers that take the place of some of a seed's.

use super::{problem::Problem, setting::Setting};
use crate::kernel::draws::{Answer, OF_A_FAULT};
use std::collections::BTreeMap;

pub(super) fn read(
    settings: &Setting,
    nodes: &[String],
) -> Result<BTreeMap<String, Answer>, Problem> {
    let draw = |(name, setting): (&String, &Setting)| {
        check_name(name, settings, nodes).map_err(|problem| problem.or_at(&setting.key))?;
        let length = || Some(Answer::Length(setting.text().ok()?.parse().ok()?));
        let answer = setting.flag().ok().map(Answer::Happens).or_else(length);
        let answer =
            answer.ok_or_else(|| setting.expected("a duration in quotes, true or false"))?;
        Ok((name.clone(), answer))
    };
    settings.entries("draw")?.into_iter().map(draw).collect()
}

fn check_name(name: &str, settings: &Setting, nodes: &[String]) -> Result<(), Problem> {
    let [number, _purpose, site] = name.rsplitn(3, ':').collect::<Vec<_>>()[..] else {
        return Err(misnamed(name));
    };
    number.parse::<std::num::NonZeroU64>().map_err(|_| misnamed(name))?;
    if let Some(fault) = site.strip_prefix(OF_A_FAULT) {
        let faults = settings.entries("fault")?.into_iter();
        let names: Vec<_> = faults
            .map(|(key, table)| table.get("name").and_then(|it| it.text().ok()).unwrap_or(key))
            .collect();
        return names.contains(&fault).then_some(()).ok_or(Problem::unknown("fault", fault, names));
    }
    match site.splitn(2, '/').find(|node| nodes.iter().all(|known| known != node)) {
        Some(node) => Err(Problem::unknown("node", node, nodes.iter().map(String::as_str))),
        None => Ok(()),
    }
}

fn misnamed(name: &str) -> Problem {
    let help = "write NODE:PURPOSE:N, FROM/TO:PURPOSE:N or fault:NAME:PURPOSE:N, with N from 1";
    Problem::new(format!("`{name}` names no draw"), help)
}
