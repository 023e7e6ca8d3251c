#!/usr/bin/env bash
# Many tasks share one study on one server:
#   export EMULANT_URL=https://your-server EMULANT_TOKEN=...
#   emulant create study.toml && sbatch array.sh study.toml
#SBATCH --job-name=emulant
#SBATCH --array=1-20
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
# A minute before the time limit, the runner hands its unfinished runs back.
#SBATCH --signal=B:TERM@60

exec emulant run "${1:?name the study file}" --url "${EMULANT_URL:?set it to the server}" \
  --parallel "${SLURM_CPUS_PER_TASK:-1}"
