"""All that `spawn` finds out before it records a task. Whatever it refuses leaves nothing behind."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property

from delivery.agents import registry
from delivery.core import names
from delivery.core.errors import DeliveryError
from delivery.core.pulls import PullRequest, PullState
from delivery.core.task import Choice, Lead, Seat
from delivery.evidence import prompts
from delivery.forges.forge import Forge
from delivery.forges.registry import connect
from delivery.operations.orders import NewTask
from delivery.operations.suggestions import doubts, no_check_advice
from delivery.runtime import origins, places
from delivery.runtime.project import Project
from delivery.runtime.rules import rules_from, uses_workers
from delivery.runtime.settings import Settings
from delivery.workspace import includes, text_files, tmux, user_checkout
from delivery.workspace.git import Git, require_version
from delivery.workspace.sandbox import launch


@dataclass
class Cleared:
    """A task that may be recorded."""

    asked: NewTask
    id: str
    prompt: str
    title: str
    driver: str
    model: str | None
    base_branch: str
    base_commit: str
    work_commit: str | None = None
    pull: PullRequest | None = None
    entrants: dict[str, Choice] = field(default_factory=dict)  # by their ids
    seat: Seat | None = None
    lead: Lead | None = None
    notes: list[str] = field(default_factory=list)


def require_tools(settings: Settings, env: Mapping[str, str]) -> None:
    tmux.find_program(env)
    if settings.sandbox:
        launch.require()


class Preflight:
    def __init__(self, where: Project, settings: Settings, env: Mapping[str, str]) -> None:
        self._where, self._settings, self._env = where, settings, env
        self._git, self._here = Git(where.root, env), Git(where.here, env)
        require_version()
        if not self._git("rev-list", "--max-count=1", "--branches", "--remotes"):
            raise DeliveryError(f"The repository {where.root} has no commits.", "Make a first commit.")
        places.worktree_base(where, settings, env)
        self.site = origins.locate(self._git, settings)
        self._away = uses_workers(settings, self.site, team=False)
        if self._away:
            from delivery.cluster import dispatcher, extra

            extra.require()
            dispatcher.start(where, env)  # it loads while we do, and ends if it is given nothing
        else:
            require_tools(settings, env)
        self.forge: Forge | None = None if self.site.forge == "local" else connect(self.site, env)
        self._origin = origins.Origin(where, self._git, self.site, self.forge)
        for name in settings.fallback_drivers:  # better now than in the night, when it is needed
            try:
                self._choose(name, "", away=self._away and registry.canonical(name) in registry.BUILT_IN)
            except DeliveryError as error:
                raise DeliveryError(f"In fallback_drivers: {error.cause}", error.fix) from None
        text_files.read_settings(where.root / includes.LIST)
        self._doubts = doubts(settings, env)
        self._base = cache(self._origin.base)
        self._left_out = cache(self._find_left_out)

    def clear(self, asked: NewTask) -> Cleared:
        pull = self._adopt(asked.pr) if asked.pr else None
        prompt, title = self._prompt(asked, pull)
        away, placing = self._place(asked)
        choices = [
            self._choose(name, asked.prompt or title, away=away) for name in asked.race or [asked.driver]
        ]
        driver, model = choices[0].driver, asked.model or choices[0].model
        task_id = asked.task_id or names.suggest(title, secrets.token_hex(2))
        branch = pull.base if pull else asked.base or self._default_branch
        if not pull:
            self._require_free(task_id, ask_remote=bool(asked.task_id))
        cleared = Cleared(asked, task_id, prompt, title, driver, model, branch, self._base(branch), pull=pull)
        for number, choice in enumerate(choices if asked.race else (), 1):
            name = names.entrant(task_id, choice.driver, number if choices.count(choice) > 1 else 0)
            self._require_free(name, ask_remote=False)
            cleared.entrants[name] = choice
        if asked.team:
            choices = self._staff(cleared)
        cleared.notes += placing + self._unmetered(choices, cleared.lead) + self._absent_reviewers(away)
        if pull:
            cleared.work_commit = self._origin.branches.tip(pull.branch)
        elif asked.from_here:
            cleared.work_commit = self._snapshot(cleared.base_commit)
        else:
            cleared.notes += self._left_out(branch, cleared.base_commit)
        cleared.notes += [*self._origin.notes, *([] if away else self._doubts)]
        if not self._settings.check_command:
            effect = "only the forge's CI checks the work" if self.forge else "nothing checks the work"
            cleared.notes.append(f"No check_command is set, so {effect}. {no_check_advice(self._where.root)}")
        return cleared

    def _place(self, asked: NewTask) -> tuple[bool, list[str]]:
        """Whether the task goes to the workers, and a note if one might wrongly expect that."""
        if self._away and asked.team:
            require_tools(self._settings, self._env)
            return False, ["A team works on this machine, and not on the workers."]
        if self._away or not (asked.on or self._settings.temporal_address):
            return self._away, []
        if not self._settings.temporal_address:
            raise DeliveryError("--on picks among workers, and there are none.", "Set temporal_address.")
        cause = "Workers get their code from a remote, and this repository pushes to none"
        if asked.on:
            raise DeliveryError(f"{cause}.", "Add one, or set push_remote; or leave out --on.")
        return False, [f"{cause}, so the task runs on this machine."]

    def _staff(self, cleared: Cleared) -> list[Choice]:
        """Every role's driver is tried now, and not when the master first asks for it."""
        from delivery.operations import channels
        from delivery.runtime.teams import hiring
        from delivery.team import config, roles

        asked, root = cleared.asked, self._where.root
        assert asked.team
        known = channels.channels(channels.operator(root), archived=True)
        if any(channel.name.lower() == cleared.id.lower() for channel in known):
            raise DeliveryError(f"There is a channel named {cleared.id} already.", "Choose another task id.")
        team, template = config.load(root, self._env), asked.team.template.lower()
        cast, chosen = hiring.cast(team, template), Choice(cleared.driver, cleared.model)
        name = hiring.name_of(cast, roles.MASTER)
        if asked.driver == "auto":
            chosen = hiring.choice_for(cast[name], chosen, self._settings, root, self._env)
        cleared.driver, cleared.model = chosen.driver, asked.model or chosen.model
        choices = {
            each: hiring.choice_for(role, chosen, self._settings, root, self._env)
            for each, role in cast.items()
            if each != name
        }
        limit = team.template(template).max_cost_usd if template else None
        cleared.seat = Seat(cleared.id, name, roles.MASTER, cast[name].prompt)
        cleared.lead = Lead(
            choices[hiring.name_of(cast, roles.REVIEWER)], template, asked.team.in_place, limit
        )
        return [chosen, *choices.values()]

    def _unmetered(self, choices: list[Choice], lead: Lead | None) -> list[str]:
        if not (self._settings.max_cost_usd or (lead and lead.max_cost_usd)):
            return []
        return [
            f"{name} reports no cost, so max_cost_usd does not limit it."
            for name in dict.fromkeys(choice.driver for choice in choices)
            if not self._reports_cost(name)
        ]

    def _reports_cost(self, driver: str) -> bool:
        try:
            return registry.load(driver, self._settings.driver(driver).command).reports_cost
        except DeliveryError:  # a worker's own command
            return False

    def _absent_reviewers(self, away: bool) -> list[str]:
        rules = rules_from(self._settings, self._where.root, self._env, hosted=bool(self.forge), away=away)
        return [
            f"{name} is in required_reviews and can't run here, so the task will wait for a review in that name."
            for name in rules.required_reviews
            if registry.canonical(name) in registry.BUILT_IN
            and name not in (*rules.reviewers, *rules.trusted_bots)
        ]

    def _choose(self, name: str, prompt: str, *, away: bool) -> Choice:
        driver = self._settings.choose_driver(name, prompt, self._where.root, self._env, away=away)
        return Choice(driver, self._settings.driver(driver).model or None)

    @cached_property
    def _default_branch(self) -> str:
        return self._origin.default_branch(self._settings)

    def _hosted(self, flag: str) -> Forge:
        if self.forge is None:
            raise DeliveryError(f"{flag} needs a hosted forge, and this repository uses the local one.")
        return self.forge

    def _adopt(self, number: int) -> PullRequest:
        pull = self._hosted("--pr").observe({number: None})[number]
        if isinstance(pull, DeliveryError):
            raise pull
        if pull.state != PullState.OPEN:
            raise DeliveryError(f"Pull request #{number} is {pull.state}.")
        if pull.from_fork:
            raise DeliveryError(f"Pull request #{number} comes from a fork that we do not push to.")
        return pull

    def _prompt(self, asked: NewTask, pull: PullRequest | None) -> tuple[str, str]:
        if asked.issue:
            issue = self._hosted("--issue").issue(asked.issue)
            template, number, title, body = "issue", issue.number, issue.title, issue.body
        elif pull:
            template, number, title, body = "adopted", pull.number, pull.title, pull.body
        else:
            assert asked.prompt
            return asked.prompt, names.title(asked.prompt)
        text = prompts.fill(template, number=number, text=prompts.fenced("Text", f"{title}\n\n{body}"))
        return f"{asked.prompt}\n\n{text}" if asked.prompt else text, names.title(title)

    def _require_free(self, task_id: str, *, ask_remote: bool) -> None:
        branch = names.pull_branch(task_id)
        refs = (f"refs/heads/{branch}", f"refs/heads/swarm-attempt/{task_id}", "refs/heads/swar[m]")
        taken = self._git("for-each-ref", "--count=1", "--format=%(refname:strip=2)", *refs)
        if taken == "swarm":
            raise DeliveryError("A branch named swarm stands in the way of swarm/<id>.", "Rename it.")
        if taken or (self.forge and ask_remote and self._origin.branches.tip(branch)):
            raise DeliveryError(f"The branch {taken or branch} already exists.", "Choose another task id.")

    def _snapshot(self, base: str) -> str:
        if self._here("ls-files", "--unmerged"):
            raise DeliveryError("Your checkout is in the middle of a merge.", "Finish it before --from-here.")
        commit = user_checkout.snapshot(self._here, "Work in progress, as the task was given")
        if self._git.ask("merge-base", commit, base) is None:
            raise DeliveryError("Your branch shares no history with the base.", "Pass --base.")
        return commit

    def _find_left_out(self, branch: str, base: str) -> list[str]:
        left = []
        if self._here.ask("rev-list", "--max-count=1", "HEAD", f"^{base}"):
            left.append(f"the commits on {user_checkout.current_branch(self._here) or 'your detached HEAD'}")
        if user_checkout.has_edits(self._here):
            left.append("your uncommitted edits")
        start = f"{self.site.base_remote}/{branch}" if self.forge else branch
        note = f"The task starts from {start}, so {' and '.join(left)} are not included"
        return [f"{note}; --from-here includes them."] if left else []
