"""The base of Octant's operators."""

import bpy

from ..core.errors import as_user_error


class Operator(bpy.types.Operator):
    """Turns whatever `run` raises into one sentence, so that no traceback reaches the user."""

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            self.run(context)
        except Exception as error:
            return self.fail(error)
        return {"FINISHED"}

    def fail(self, error: Exception) -> set[str]:
        self.report({"ERROR"}, str(as_user_error(error, self.bl_label)))
        return {"CANCELLED"}
