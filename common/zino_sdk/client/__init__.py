"""The one client of the daemon's socket, for the SDK, zino-cli and zino-rest.

protocol   requests to bytes, and bytes to typed events and results
turn       what a turn's client sends, shows and runs, also across a restart of the daemon
replay     drops what a turn tells again after such a restart
reconnect  where the daemon is, and how long to wait for it
blocking   a driver on a plain socket; `calls` runs its client tools, in threads
aio        a driver on asyncio

Only the drivers do I/O. zino-cli loads all but the last two at every start, so keep them light.
"""
