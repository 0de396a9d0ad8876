"""The end of a fit: a short pass that includes the newest data, held out until then."""

from dataclasses import replace

from foreframe.training.budget import Budget, History
from foreframe.training.loop import train
from foreframe.training.recipe import Recipe, Task


def before_final_pass(budget: Budget, share: float) -> Budget:
    """The budget of the main run, which leaves this share of the time to the final pass."""
    return replace(
        budget,
        seconds=budget.seconds - share * max(budget.seconds_left(), 0),
        on_progress=lambda now: budget.on_progress(replace(now, share=now.share * (1 - share))),
    )


def final_pass(
    task: Task, recipe: Recipe, budget: Budget, share: float, history: History, steps: int
) -> None:
    """Go on from the run of `history` for up to `steps`, on a task with nothing held out."""
    if not steps or budget.interrupted() or (budget.steps is None and budget.seconds_left() <= 0):
        return
    done = history.records[-1].step
    rest = replace(
        budget,
        steps=budget.steps and steps,
        seed=budget.seed + 1,  # other batches than those that the main run began with
        checkpoint=None,  # the pass is short, so a resumed run simply repeats it
        resume=False,
        on_progress=lambda now: budget.on_progress(
            replace(now, share=1 - share * (1 - now.share), step=done + now.step)
        ),
    )
    train(task, replace(recipe, most_steps=steps, validations=1, keep_initial=True), rest)
