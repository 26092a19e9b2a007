//! Asking again and again, and asking several nodes at once.

use super::{Call, Either, Message, Node, NodeId, Request, Route, Sleep, Time, next_of, race};

impl Node {
    /// Sends `request` again after each `limit`, until an answer comes. It may arrive many times.
    pub async fn call_until_answered<R: Request>(
        self,
        to: NodeId,
        request: R,
        limit: Time,
    ) -> R::Reply {
        loop {
            if let Ok(reply) = self.call(to, request.clone(), limit).await {
                return reply;
            }
        }
    }

    /// Sends `request` to each of `nodes` now, and gives the replies that come within `limit`.
    ///
    /// ```
    /// # use splitbrain::prelude::*;
    /// # messages! {
    /// #     "ballot" struct Ballot -> Vote;
    /// #     "vote" struct Vote { yes: bool };
    /// # }
    /// async fn is_elected(node: Node, voters: Group) -> bool {
    ///     let votes = node.ask_all(voters, Ballot, Time::secs(1));
    ///     votes.reach(voters.majority(), |vote| vote.yes).await
    /// }
    /// ```
    pub fn ask_all<R: Request>(
        self,
        nodes: impl IntoIterator<Item = impl Into<Route>>,
        request: R,
        limit: Time,
    ) -> Replies<R::Reply> {
        let mut replies = Replies::within(self, limit);
        nodes.into_iter().for_each(|to| replies.ask(to, request.clone()));
        replies
    }
}

/// The replies to several requests. Its limit counts from the first wait for one.
#[must_use = "the replies are discarded unless they are awaited"]
pub struct Replies<R> {
    node: Node,
    calls: Vec<(NodeId, Call<R>)>,
    limit: Time,
    timer: Option<Sleep>,
}

impl<R: Message> Replies<R> {
    /// None yet. It is for requests that differ from node to node.
    pub fn within(node: Node, limit: Time) -> Self {
        Self { node, calls: Vec::new(), limit, timer: None }
    }

    /// Sends one more request now.
    pub fn ask(&mut self, to: impl Into<Route>, request: impl Request<Reply = R>) {
        let route = to.into();
        self.calls.push((route.node(), self.node.request(route, request)));
    }

    /// The next reply and its sender. None once all have answered or failed, or time is up.
    pub async fn next(&mut self) -> Option<(NodeId, R)> {
        let timer = self.timer.get_or_insert_with(|| self.node.sleep(self.limit));
        while let Either::First(Some((from, reply))) =
            race(next_of(&mut self.calls), &mut *timer).await
        {
            if let Ok(reply) = reply {
                return Some((from, reply));
            }
        }
        (self.calls, self.timer) = (Vec::new(), None);
        None
    }

    /// All that come in time, in the order in which they were read.
    pub async fn gather(mut self) -> Vec<(NodeId, R)> {
        let mut replies = Vec::new();
        while let Some(reply) = self.next().await {
            replies.push(reply);
        }
        replies
    }

    /// How many `agree` before the first that does not.
    pub async fn count_while(mut self, agrees: impl Fn(&R) -> bool) -> usize {
        let mut count = 0;
        while self.next().await.is_some_and(|(_, reply)| agrees(&reply)) {
            count += 1;
        }
        count
    }

    /// Whether `quorum` of them `agree` in time. It waits for no more than that.
    pub async fn reach(mut self, mut quorum: usize, agrees: impl Fn(&R) -> bool) -> bool {
        while quorum > 0
            && let Some((_, reply)) = self.next().await
        {
            quorum -= usize::from(agrees(&reply));
        }
        quorum == 0
    }
}
