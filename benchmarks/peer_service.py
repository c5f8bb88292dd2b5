"""What a team would write instead: FastAPI and LightGBM, with no features and no log."""

import os

import lightgbm
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
booster = lightgbm.Booster(model_file=os.environ["PEER_MODEL"])
rows = np.load(os.environ["PEER_ROWS"])


class Event(BaseModel):
    transaction_id: str
    timestamp: str
    user_id: str
    counterparty_id: str | None
    amount: float


class Answer(BaseModel):
    id: str
    action: str
    score: float


@app.post("/v1/decisions")
async def decide(event: Event) -> Answer:
    ready = hash(event.transaction_id) % len(rows)
    score = 1 - booster.predict(rows[ready : ready + 1], num_threads=1)[0, 0]
    return Answer(id=event.transaction_id, action="review" if score > 0.5 else "allow", score=score)
