"""Give memories their vectors, in the background; and change the model that makes them."""

from sqlalchemy import select, update

from lorehouse.core.access import OWN, every_grant
from lorehouse.core.call import Call
from lorehouse.core.models import model_name
from lorehouse.core.operation import operation
from lorehouse.core.worker import Run
from lorehouse.recall.analysis import passages
from lorehouse.records.fields import Label
from lorehouse.store import namespaces, vectors
from lorehouse.store.opening import new_epoch
from lorehouse.store.schema.access import state

# About half a second of work: long enough to hide the commits, short enough to stop promptly.
_STEP_PASSAGES = 384


def embed(run: Run) -> None:
    """The `embed` job: one step through a namespace's rows that have no vectors yet."""
    database = run.core.database
    with database.connect() as connection, database.snapshot(connection):
        store = connection.execute(select(state)).one()
        (seen,) = namespaces.read(connection, [run.namespace_id])
        rows = vectors.unembedded(connection, seen, _STEP_PASSAGES)
    texts: list[str] = []
    spans: dict[int, slice] = {}
    for row, analysis, body in rows:
        start = len(texts)
        texts += passages(body.decode(), analysis)
        spans[row] = slice(start, len(texts))
        if len(texts) >= _STEP_PASSAGES:
            break
    packed = _pack(run, store.embedder, texts, spans) if texts else {}
    with run.commit() as tx:
        counters = namespaces.lock_one(tx, seen.id)
        unchanged = tx.scalar(select(state.c.epoch)) == store.epoch
        if unchanged and counters.embedded_number == seen.embedded_number:
            vectors.add(tx, counters, packed)
            cut_short = len(texts) >= _STEP_PASSAGES
            reached = namespaces.number_of(max(spans)) if cut_short else seen.last_number
            counters.embedded_number = reached
            namespaces.save(tx, counters)
        if counters.embedded_number < counters.last_number:
            run.again()


def _pack(run: Run, model: str, texts: list[str], spans: dict[int, slice]) -> dict[int, bytes]:
    from lorehouse.recall.vectors import pack

    embedded = run.core.models.load(model).embed(texts)
    run.core.models.recovered()
    return {row: pack(embedded[span]) for row, span in spans.items()}


@operation(OWN, remote=False)
def reindex(call: Call, model: Label | None = None, *, force: bool = False) -> int:
    """Start to embed everything with `model` (default: the configured one), as background jobs.

    Everything works meanwhile, by keyword where a vector is missing. Asked again for the same
    model, it goes on from where it was, unless `force`. Gives the number of memories to embed.
    """
    models = call.core.models
    before = models.configured
    name = models.configured = model_name(model) if model else before or call.state.embedder
    try:
        # The old vectors go only once the new model is known to work.
        models.load(name).embed(["Does this model work?"])
    except BaseException:
        models.configured = before
        raise
    recorded = call.tx.execute(select(state.c.embedder).with_for_update()).scalar_one()
    locked = namespaces.lock(call.tx, [grant.id for grant in every_grant(call.tx)])
    restart = force or name != recorded
    if restart:
        call.tx.execute(update(state).values(embedder=name, epoch=new_epoch()))
        vectors.clear(call.tx)
    waiting = 0
    for counters in locked.values():
        if restart:
            counters.embedded_number = 0
            namespaces.save(call.tx, counters)
        if counters.embedded_number < counters.last_number:
            call.enqueue("embed", counters.id, counters.id)
            waiting += counters.unembedded
    return waiting
