"""All the questions that are asked of each release's samples."""

from tests.trainer.released import queries, surface, trainings
from tests.trainer.released.answers import RELEASE_0_1_0, RELEASE_488CE1E
from tests.trainer.released.release_488ce1e import queries as queries_488ce1e
from tests.trainer.released.release_488ce1e import surface as surface_488ce1e
from tests.trainer.released.release_488ce1e import trainings as trainings_488ce1e

QUESTIONS = {
    RELEASE_0_1_0: surface.QUESTIONS | queries.QUESTIONS | trainings.RESUMED,
    RELEASE_488CE1E: (
        surface_488ce1e.QUESTIONS
        | queries_488ce1e.QUESTIONS
        | queries_488ce1e.WITH_TENSORFLOW
        | trainings_488ce1e.QUESTIONS
    ),
}
