"""Puts the daemon together, each layer on those below it, and starts and stops it."""

import asyncio
import contextlib
import logging
import signal
from functools import partial
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.service import lifecycle
from zino_common.wire import transport

from .access import service_handlers
from .authority import Authority
from .channels import Channels
from .forgetting import Forgetting
from .forgetting.tool import memory_forget
from .front.administration import Administration
from .front.authority import AuthorityOperations
from .front.bridge import BridgeOperations
from .front.channels import ChannelOperations
from .front.data import DataOperations
from .front.jobs import JobOperations
from .front.listener import Listener
from .front.outbox import OutboxOperations
from .front.plans import PlanOperations
from .front.projects import ProjectOperations
from .front.prompts import PromptOperations
from .front.turns import TurnOperations
from .history import History, documents
from .jobs import tool
from .jobs.delivery import Delivery
from .jobs.run import Run
from .jobs.scheduler import Scheduler
from .jobs.store import Store
from .journal import Journal
from .outbox import Outbox
from .plans.actions import host_action
from .plans.applications import Applications
from .plans.applier import Applier
from .plans.proposals import Proposals
from .services.registry import Services
from .turn.intake import NO_MODEL
from .turn.turns import Turns

log = logging.getLogger(__name__)


async def run(config_path: Path, standalone: bool) -> None:
    stop = lifecycle.begin()
    hangup = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
    services = Services(config_path, standalone)
    directory = Path(services.settings.state_dir, "daemon")
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(lifecycle.only_one_in(directory, "zino-daemon", "`state_dir`"))
        journal = Journal(directory / "journal.db")
        await journal.database.execute("PRAGMA secure_delete = ON")
        authority = Authority(journal, directory)
        services.handlers = service_handlers(services, authority.budgets)
        history = History(services, journal, authority.grants)
        turns = Turns(services, journal, authority, history)
        store = Store(journal.database)
        outbox = Outbox(journal.database)
        delivery = Delivery(services, authority, store, outbox)
        new_run = partial(Run, services, authority, history, turns, store, delivery)
        scheduler = Scheduler(services, authority.grants, store, new_run)
        turns.own_tools["job"] = partial(tool.job, scheduler, authority.tokens)
        proposals = Proposals(journal.database, authority.tokens)
        turns.own_tools["host_plan"] = proposals.propose
        turns.own_tools["host_action"] = partial(host_action, proposals)
        channels = Channels(services, journal, authority, history, turns)
        forgetting = Forgetting(channels, scheduler)
        turns.own_tools["memory_forget"] = partial(memory_forget, forgetting)
        turns.after_end = forgetting.after_turn
        told = (authority.audit, turns.mail, scheduler, outbox)
        applier = Applier(services, Applications(journal.database), *told)
        authorities = AuthorityOperations(services, authority, turns, scheduler)
        bridge = BridgeOperations(authority, store.owner_rules, authorities.end_token)
        operations = (
            TurnOperations(services, journal, authority, turns, bridge),
            of_channels := ChannelOperations(services, authority, history, turns, channels),
            ProjectOperations(channels, scheduler),
            DataOperations(services, authority, history, turns, forgetting),
            PromptOperations(services, history.backlog),
            JobOperations(services, authority, scheduler),
            PlanOperations(
                services, proposals, turns.mail, applier, authority.preferences, store.owner_rules
            ),
            authorities,
            bridge,
            reports := OutboxOperations(outbox),
            Administration(services, turns, history.backlog, reports, bridge, authority.tokens),
        )
        clients = Listener(services, authority, turns, *operations)

        stack.push_async_callback(services.stop)
        await services.start()
        await history.consolidation.load()
        await turns.recover()
        await scheduler.start()
        await forgetting.renames.start()
        await applier.start()
        await delivery.start(scheduler.jobs)

        listener = lifecycle.activated_socket()
        path = None
        if listener is None:
            path = Path(services.settings.socket)
            listener = transport.bind(path)
            stack.callback(path.unlink, missing_ok=True)
        server = await transport.listen(listener, clients.serve)
        chores = (
            _reload_when(hangup, services),
            documents.follow(services, config_path.parent / "knowledge", directory),
            documents.follow(services, config_path.parent / "instruments", directory),
            of_channels.expire_by_timer(),
            authority.tokens.watch_accounts(),
        )
        tasks = list(map(asyncio.create_task, chores))
        state = "ready" if services.settings.models else NO_MODEL
        log.info("listening on %s; %s", listener.getsockname(), state)
        lifecycle.notify("READY=1")

        await stop.wait()
        lifecycle.notify("STOPPING=1")
        for task in tasks:
            task.cancel()
        if path:  # Nobody else will accept those who have connected already, as systemd would.
            path.unlink(missing_ok=True)
            await transport.accept_waiting(listener)
        server.close()
        await clients.drain()
        forgetting.renames.stop()
        await applier.stop()
        await outbox.stop()
        await scheduler.stop()
        await turns.stop()
        await history.stop()
        await clients.close()


async def _reload_when(asked: asyncio.Event, services: Services) -> None:
    while await asked.wait():
        asked.clear()
        with contextlib.suppress(ZinoError):  # `reload` has logged it.
            await services.reload()
