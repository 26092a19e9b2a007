//! Shrinking below faults, among the single durations and chances that a run draws.

use super::{Shrinker, Stop};
use crate::{
    explore::dice::Dice,
    kernel::{
        Dist, Observer, Time,
        choices::{Choice, Guide, Law, Site},
        draws::{Answer, DrawId},
        fraction,
        plan::Plan,
    },
};
use std::{cell::RefCell, rc::Rc};

/// With more draws than this, they are not tried one by one.
pub(super) const MOST_DRAWS: usize = 600;
/// The most runs and the most steps that go into dropping operations.
const WALK: [u64; 2] = [20_000, 6_000_000];

pub(super) struct Draw {
    pub id: DrawId,
    pub name: String,
    pub answer: Answer,
    /// None for a chance.
    dist: Option<Dist>,
}

type Noted = Rc<RefCell<Vec<(DrawId, Answer, Option<Dist>)>>>;

/// Notes what another guide answers to each duration, and each chance that is in doubt.
struct Clerk(Noted, Box<dyn Guide>);

impl Guide for Clerk {
    fn answer(&mut self, choice: Choice, drawn: u64) -> u64 {
        let word = self.1.answer(choice, drawn);
        if let Law::Chance(chance) = choice.law
            && (matches!(choice.site, Site::Link(..)) || chance > 0.0 && chance < 1.0)
        {
            let happens = Answer::Happens(fraction(word) < chance);
            self.0.borrow_mut().push((DrawId::of(choice), happens, None));
        }
        word
    }

    fn length(&mut self, choice: Choice, drawn: Time) -> Time {
        let length = self.1.length(choice, drawn);
        if let Law::Duration(dist) = choice.law {
            self.0.borrow_mut().push((
                DrawId::of(choice),
                Answer::Length(length),
                Some(dist.clone()),
            ));
        }
        length
    }
}

impl Shrinker<'_> {
    /// Those of the best run, in order, but for its faults'.
    pub(super) fn draws(&mut self) -> Vec<Draw> {
        let (model, plan, noted) = (&self.best.model, &self.best.plan, Rc::default());
        let guide = Clerk(Rc::clone(&noted), plan.guide(&model.nodes));
        let observer = Observer { guide: Some(Box::new(guide)), ..Observer::default() };
        self.runs += 1;
        let _ = self.runner.observe(model, plan, self.seed, observer);
        let own = noted.take().into_iter().filter(|it| !matches!(it.0.site, Site::Fault { .. }));
        own.map(|(id, answer, dist)| Draw { id, name: id.name(&model.nodes, plan), answer, dist })
            .collect()
    }

    /// Makes the change to all the `items` that it can: to halves, to quarters, and down to ones.
    pub(super) fn change_most<T>(&mut self, items: &[T], change: &impl Fn(&mut Plan, &T)) {
        let is_done = items.is_empty()
            || self.attempt_edit(|plan| items.iter().for_each(|it| change(plan, it)));
        if !is_done && items.len() > 1 {
            let (first, last) = items.split_at(items.len() / 2);
            self.change_most(last, change);
            self.change_most(first, change);
        }
    }

    /// Leaves to the seed each draw that it can.
    pub(super) fn forget_draws(&mut self) {
        if self.best.plan.draws.is_empty() || self.attempt_edit(|plan| plan.draws.clear()) {
            return;
        }
        let mut used: Vec<_> = self.draws().into_iter().map(|it| it.name).collect();
        used.retain(|name| self.best.plan.draws.contains_key(name));
        let answers = used.iter().map(|name| (name.clone(), self.best.plan.draws[name]));
        self.best = self.best.edited(|plan| plan.draws = answers.collect());
        if used.len() <= MOST_DRAWS {
            self.change_most(&used, &|plan, name| _ = plan.draws.remove(name));
        }
    }

    /// Draws one thing after another again, from its own distribution, and keeps each change that
    /// adds no message. A wait that comes out longer, or a run that ends sooner, spares an operation.
    pub(super) fn drop_operations(&mut self) -> Result<(), Stop> {
        let (mut dice, outcome) = (Dice::new(self.seed), self.untraced()?);
        let (before, mut draws) = (self.best.clone(), Vec::new());
        self.most_messages = outcome.messages;
        for _ in 0..WALK[0].min(WALK[1] / outcome.steps.max(1)) / self.cost_of_a_step() {
            if draws.is_empty() {
                draws = self.draws();
                draws.retain(|it| it.dist.is_some() || matches!(it.id.site, Site::Node(_)));
            }
            if draws.is_empty()
                || draws.len() > MOST_DRAWS
                || self.most_messages <= super::FEW_MESSAGES
            {
                break;
            }
            let Draw { name, answer, dist, .. } = dice.one_of(&draws);
            let answer = match dist {
                Some(dist) => {
                    let mut some = [(); 5].map(|()| dist.sample(dice.word()));
                    some.sort_unstable();
                    Answer::Length(some[dice.below(3) * 2])
                }
                None => Answer::Happens(*answer == Answer::Happens(false)),
            };
            let is_cut = !self.is_of_liveness() && dice.chance(0.2);
            let candidate = self.best.edited(|plan| match is_cut {
                true => plan.duration = Time::millis(plan.duration.scaled(0.95).as_millis().max(1)),
                false => _ = plan.draws.insert(name.clone(), answer),
            });
            if let Some(messages) = self.messages_if_kept(candidate) {
                self.most_messages = messages;
                draws.clear();
            }
        }
        if self.most_messages * 10 > outcome.messages * 9 {
            (self.best, self.most_messages) = (before, outcome.messages);
        }
        Ok(())
    }
}
