"""The installed workflows."""

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing

from ... import workflows
from .asked import Asked, Table


async def listing(asked: Asked, _: Nothing) -> api.Workflows:
    listed = []
    for name in workflows.installed(asked.parts):
        try:
            workflow = await workflows.load(asked.parts, name)
            listed.append(api.ListedWorkflow(name, workflow.description))
        except ZinoError as error:
            listed.append(api.ListedWorkflow(name, "", error.message))
    return api.Workflows(listed)


async def show(asked: Asked, wanted: api.WorkflowName) -> api.Workflow:
    return await workflows.load(asked.parts, wanted.name)


async def check(asked: Asked, workflow: api.Workflow) -> Nothing:
    await workflows.check_schemas(asked.parts, workflow)
    return Nothing()


TABLE: Table = {api.LIST_WORKFLOWS: listing, api.SHOW_WORKFLOW: show, api.CHECK_WORKFLOW: check}
