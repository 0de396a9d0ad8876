"""`foreframe traffic4cast import | submit | score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

import foreframe as ff
from foreframe.cli import flags
from foreframe.cli.show import printable, records, show_json, show_notes, tell

app = Typer(no_args_is_help=True, help="Import weights, submit and score, as in Traffic4cast 2021.")


@app.command("import")
def import_checkpoint(
    checkpoint: Annotated[Path, Argument(help="Safetensors, or a Lightning checkpoint.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="The model folder to write.")],
    merge: Annotated[
        str | None, Option(metavar="HOW", help="concat or both, if the file does not say.")
    ] = None,
) -> None:
    """Turn the SwinUNet3D authors' weights into a model folder."""
    model = ff.traffic4cast.import_checkpoint(checkpoint, merge=merge)
    model.save(out)
    show_notes(model.notes)
    tell(f'saved "{out}"')


@app.command()
def submit(
    data: Annotated[Path, Argument(help="The folder that holds the cities, or one city.")],
    model: Annotated[str, Option(metavar="NAME|FOLDER", help="A model folder, or a baseline.")],
    out: Annotated[Path, Option(metavar="FILE.zip", help="The submission to write.")],
    competition: Annotated[
        str | None, Option(metavar="NAME", help="temporal or spatiotemporal, if DATA has both.")
    ] = None,
) -> None:
    """Forecast every test, and write the competition's zip."""
    flags.check_outputs([], {}, [model], out)
    ff.traffic4cast.submit(model, data, out, competition=competition)
    tell(f'saved "{out}"')


@app.command()
def score(
    submission: Annotated[Path, Argument(help="A zip or a folder of forecasts.")],
    truth: Annotated[Path, Argument(help="A zip or a folder of true frames, laid out alike.")],
    as_json: flags.Json = False,
) -> None:
    """The official and the masked mean squared errors, for each city and over all."""
    table = ff.traffic4cast.score(submission, truth)
    if as_json:
        show_json({"score": table.loc["mean", "mse"], "cities": records(table)})
    else:
        echo(printable(table.T.to_string(float_format="{:.4f}".format, na_rep="-")))
