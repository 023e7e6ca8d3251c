FROM python:3.11-slim-bookworm AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/emulant UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /src
COPY pyproject.toml uv.lock README.md LICENSE ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable

FROM python:3.11-slim-bookworm
ENV PATH=/opt/emulant/bin:$PATH NUMBA_CACHE_DIR=/home/emulant/numba PYTHONUNBUFFERED=1
RUN useradd --create-home --uid 10001 emulant
COPY --from=build /opt/emulant /opt/emulant
USER 10001
WORKDIR /home/emulant
RUN python -m worker.warm_up
EXPOSE 8000
CMD ["emulant", "serve", "--host", "0.0.0.0"]
