"""Goes before the project's program: every resource is declared as ever, but no script or live check runs."""

import pulumi


def _idle(resource: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult:
    resource.opts.hooks = None
    props = resource.props
    if resource.type_ == "command:remote:Command":
        props = {**props, "create": None}
    return pulumi.ResourceTransformationResult(props, resource.opts)


pulumi.runtime.register_stack_transformation(_idle)
