"""The Celery app, which the server and the worker share."""

import os
import time

from celery import Celery

import trackside
import trackside.celery

ORDERS_IN_A_PAGE = 10

app = Celery("reports", broker=os.environ["REDIS_URL"])

# A cancellation arrives within a third of the lease.
trackside.configure(lease=6)
# A customer's token is narrowed by this tag.
trackside.celery.instrument(app, tags=lambda job: {"tenant": job.kwargs["tenant"]})


@app.task(name="Export", autoretry_for=[trackside.HubUnreachable], retry_backoff=True)
def export(*, tenant: str, orders: int) -> dict[str, object]:
    # Only progress, steps and files need Trackside's own API. A cancellation needs none.
    run = trackside.current_run()
    rows = ["customer,order,amount\n"]
    for order in range(1, orders + 1):
        rows.append(f"{tenant},{order},{order * 37 % 500}\n")
        if order % ORDERS_IN_A_PAGE == 0:
            time.sleep(0.2)
            run.progress(order, orders, "orders")
    file = f"{tenant}/{run.id}.csv"
    with run.step("Save"):
        run.attach("".join(rows).encode(), "reports", file)
    return {"orders": orders, "file": file}
