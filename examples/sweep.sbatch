#!/bin/sh
# A sweep as a Slurm job array, and its merge as a job that waits for all of it:
#
#     job=$(sbatch --parsable examples/sweep.sbatch)
#     sbatch --dependency=afterok:"$job" --wrap 'rankle merge shards --out merged'
#
# A task that is killed or requeued goes on from the points that it had finished. So does
# one that is submitted again by itself, as in `sbatch --array=1 examples/sweep.sbatch`.

#SBATCH --job-name=rankle-sweep
#SBATCH --array=0-3
#SBATCH --time=00:30:00

exec rankle sweep modex-scaling --shard auto --out shards
