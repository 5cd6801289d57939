"""Hypothesis plays the agent, the forge, people and crashes against the pure core.

The world here keeps its own record of what is true of each commit, and the forge may lag behind it or not
answer. Whatever happens, ready means ready for one exact commit, and a task has one pull request.
"""

import itertools
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from delivery.core import requests, results
from delivery.core.decide import decide
from delivery.core.errors import DeliveryError
from delivery.core.observation import Branch, Diagnosis, Ending, Observation, Outcome, Rules
from delivery.core.pulls import Check, CheckState, PullRequest, PullState, Review, Verdict
from delivery.core.states import FINISHED, JUDGED, TRANSITIONS, State
from delivery.core.task import Action, Checked, Failure, Red, Task, Work

RED = Failure("check_failed", "It is red.", "evidence")
mostly = st.sampled_from([True, True, True, False])
visited = Counter()


class World(RuleBasedStateMachine):
    @initialize(opened=mostly, hosted=st.booleans(), auto_merge=st.sampled_from([False, False, False, True]))
    def spawn(self, hosted, auto_merge, opened):
        self.rules = Rules(hosted=hosted, check_command="check", auto_merge=auto_merge)
        self.task = Task("t", "codex", due=Work())
        self.now, self.serial = 1000.0, itertools.count(1)
        self.live = set()  # runs with a process
        self.launched, self.outcomes = {}, {}
        self.pulls, self.tip, self.lagging = [], None, None
        self.parents, self.ci, self.local, self.conflicted = {}, {}, {}, set()
        self.review = None
        self.excuses, self.weakened, self.halted = {}, set(), False
        if opened:  # most walks should spend their steps on a pull request
            self.a_monitor_makes_a_pass()
            self.a_run_ends(Ending.DONE, green=True, ci=False, then_pass=True)

    # What the runtime does

    def commit(self, decision):
        state = self.task.status
        for event in decision.events:
            assert event.old == state
            assert event.new == state or TRANSITIONS[state][event.kind] == event.new
            state = event.new
            visited[state] += 1
        assert decision.task.status == state, "every move is in the history"
        assert self.task.pr_number in (None, decision.task.pr_number)
        self.task = decision.task

    def look(self, answers=True, busy=0):
        task = self.task
        outcome = self.outcomes.get(task.run) if task.running else None
        gone = bool(task.running and not outcome and task.run not in self.live)
        seen = Observation(outcome, gone, busy=busy, halted=self.halted)
        if not (task.pr_number and answers):
            return seen
        head = self.lagging or self.tip
        checks = (Check("ci", self.ci[head], run=head),) if head in self.ci and self.rules.hosted else ()
        reviews = (self.review,) if self.review else ()
        pull = PullRequest(
            1, "url", self.pulls[0], "swarm/t", head, "main", "base", checks=checks, reviews=reviews
        )
        conflicts = ("a.txt",) if self.tip in self.conflicted else ()
        branch = Branch(
            self.tip, "base", ahead=True, current=not conflicts, conflicts=conflicts, expects_ci=True
        )
        if self.tip in self.weakened and task.anchor != self.tip:
            branch = replace(branch, concerns=("Deleted a test.",))
        reds = tuple(
            Red("ci", head, **self.excuses.get(head, {})) for check in checks if check.state == "failed"
        )
        return replace(seen, pull=pull, branch=branch, diagnosis=Diagnosis(RED, reds))

    def decide(self, answers=True, busy=0):
        before, seen = self.task, self.look(answers, busy)
        decision = decide(before, seen, self.rules, self.now)
        assert decision == decide(before, seen, self.rules, self.now)
        self.commit(decision)
        started = self.task.run > before.run
        assert not (started and self.halted), "nothing starts while everything is stopped"
        if started and before.status in JUDGED and self.task.running.job.needs_agent:
            excuse = self.excuses.get(self.tip, {}).keys() - {"suspicion"}
            mine = before.blamed == self.tip or before.fix_base or self.task.failure != RED
            assert mine or not (self.rules.hosted and excuse), "no turn for a failure that is not the agent's"
        if before.status in FINISHED:
            assert self.task.status == before.status
        elif not answers and not before.running and before.status not in (State.QUEUED, State.FAILED):
            assert self.task.status == before.status, "a failed request is not a state"
        elif self.task.status == State.READY and not (before.pending or self.halted):
            self.assert_really_ready()

    def assert_really_ready(self):
        assert self.task.head == self.tip
        assert self.pulls == [PullState.OPEN]
        task, ci = self.task, self.ci.get(self.tip)
        waived = ci is None and task.accepted == self.tip and task.accepted_at - task.head_since >= 120
        assert (ci == CheckState.PASSED or waived) if self.rules.hosted else self.local[self.tip]
        assert self.tip not in self.conflicted
        assert self.tip not in self.weakened or self.task.anchor == self.tip
        assert not (self.review and self.review.verdict == Verdict.CHANGES_REQUESTED)

    def act(self, survives=True):
        task, action = self.task, self.task.pending[0]
        result = results.done(task)
        if action == Action.LAUNCH and task.run not in self.launched:
            assert not self.live, "never a second agent"
            self.live.add(task.run)
            self.launched[task.run] = task
        elif action == Action.STOP:
            self.live.discard(task.run)
            heard = self.launched[task.run].corrections if task.run in self.launched else 0
            self.outcomes.setdefault(task.run, Outcome(Ending.INTERRUPTED, corrections=heard))
        elif action == Action.PUBLISH and self.tip not in (None, *self.ancestry(task.work_commit)):
            result = results.overtaken(task)
        elif action == Action.PUBLISH:
            assert task.work_commit in self.local, "only finished work is published"
            self.tip = task.work_commit
            self.pulls = self.pulls or [PullState.OPEN]  # the forges' `open` finds before it creates
            result = results.published(task, len(self.pulls), "url", self.now)
        elif action == Action.RERUN:
            result = results.rerun(task, survives, self.now)
        elif action == Action.MERGE:
            assert task.status == State.READY
            if task.head == self.tip and self.pulls == [PullState.OPEN]:
                self.pulls = [PullState.MERGED]
            else:
                result = results.refused(task, "The head moved.")
        if survives:
            self.commit(result)

    def ancestry(self, commit):
        return {commit}.union(*(self.ancestry(parent) for parent in self.parents.get(commit, ())))

    def new_commit(self, *parents):
        commit = f"c{next(self.serial)}"
        self.parents[commit] = {parent for parent in parents if parent}
        return commit

    def ask(self, request, *arguments):
        try:
            decision = request(self.task, *arguments)
        except DeliveryError:
            return
        self.commit(decision)

    @rule()
    def a_monitor_makes_a_pass(self):
        for _ in range(20):
            while self.task.pending:
                self.act()
            self.decide()
            if not self.task.pending:
                break
        else:
            pytest.fail("The task never came to rest.")
        assert self.task.status in FINISHED or self.task.waiting_on, "every wait says why"
        assert not (self.task.status in FINISHED and self.live)

    @rule(answers=mostly, busy=st.sampled_from([0, 0, 4]))
    def a_monitor_dies_after_deciding(self, answers, busy):
        self.decide(answers, busy)

    @precondition(lambda self: self.task.pending)
    @rule(fate=st.sampled_from(["done", "unrecorded", "unrecorded", "unanswered", "refused"]))
    def one_action_is_tried(self, fate):
        if fate == "unanswered":
            self.commit(results.unanswered(self.task, "No answer.", self.now))
        elif fate == "refused" and self.task.pending[0] not in (Action.STOP, Action.LAUNCH):
            self.commit(results.refused(self.task, "No."))
        else:
            self.act(survives=fate == "done")

    # What the world does

    @precondition(lambda self: self.live)
    @rule(
        ending=st.sampled_from([Ending.DONE] * 30 + list(Ending)), green=mostly, ci=mostly, then_pass=mostly
    )
    def a_run_ends(self, ending, green, ci, then_pass):
        run = self.live.pop()
        began = self.launched[run]
        commit = self.new_commit(began.work_commit, began.head, self.tip if green else None)
        outcome = Outcome(ending, "A reason.", commit=commit, corrections=began.corrections)
        if ending == Ending.DONE:
            self.local[commit] = green
            outcome = replace(
                outcome, finished=True, checked=Checked(commit, "check", None if green else RED)
            )
            self.ci |= {commit: CheckState.PASSED} if ci else {}
        elif ending == Ending.NO_CHANGE:
            outcome = replace(outcome, commit=began.work_commit)
        if ending != Ending.INTERRUPTED:  # a runner that dies leaves nothing
            self.outcomes[run] = replace(outcome, question="Why?" if ending == Ending.QUESTION else "")
        if then_pass:
            self.a_monitor_makes_a_pass()

    @precondition(lambda self: self.pulls == [PullState.OPEN])
    @rule(
        what=st.sampled_from(
            ["ci"] * 5 + ["push", "lag", "conflict", "review", "weaken"] * 3 + ["merge", "close"]
        ),
        state=st.sampled_from(CheckState),
        verdict=st.sampled_from(Verdict),
        excuse=st.sampled_from(
            [{}, {}, {"on_base": True}, {"not_ours": "an outage"}, {"suspicion": "a timeout"}]
        ),
    )
    def something_happens_on_the_forge(self, what, state, verdict, excuse):
        if what == "ci":
            self.ci[self.tip] = state
            self.excuses.setdefault(self.tip, excuse)
        elif what == "weaken":
            self.weakened.add(self.tip)
        elif what in ("push", "lag"):
            self.lagging = self.tip if what == "lag" and self.rules.hosted else None
            self.tip = self.new_commit(self.tip)
        elif what == "conflict":
            self.conflicted.add(self.tip)
        elif what == "review":
            self.review = Review(str(next(self.serial)), "writer", verdict, self.tip, can_write=True)
        else:
            self.pulls = [PullState.MERGED if what == "merge" else PullState.CLOSED]
        if self.task.pending[:1] != (Action.MERGE,):
            self.a_monitor_makes_a_pass()

    @rule(seconds=st.sampled_from([1, 200, 50_000]))
    def time_passes(self, seconds):
        self.now, self.lagging = self.now + seconds, None

    @rule(
        what=st.sampled_from(
            ["kill", "retry", "retry", "redirect", "take_over", "hand_back", "merge", "accept"]
        )
    )
    def a_person_steps_in(self, what):
        arguments = {
            "accept": (self.now,),
            "retry": ("codex", None),
            "redirect": ("More",),
            "merge": (self.task.head, True, self.rules),
        }
        self.ask(getattr(requests, what), *arguments.get(what, ()))

    @rule()
    def a_monitor_decides_while_everything_is_stopped(self):
        self.halted = True
        self.decide()
        self.halted = False

    @invariant()
    def the_task_is_coherent(self):
        task = self.task
        assert task.attempt_count <= task.max_attempts
        assert task.pr_number in (None, 1)
        assert self.live <= ({task.run} if task.running else set()), "no run is forgotten"
        assert task.status != State.READY or (task.pr_number and not task.running)
        assert task.status != State.MERGED or self.pulls == [PullState.MERGED]


def test_ready_means_ready_and_one_task_has_one_pull_request():
    limits = settings(
        max_examples=250,
        stateful_step_count=50,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],  # shrinking takes a minute
    )
    run_state_machine_as_test(seed(20270102)(World), settings=limits)
    assert set(visited) == set(State), "the walk must reach every state to mean anything"
