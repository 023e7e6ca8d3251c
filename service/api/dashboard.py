"""Serves the dashboard's files. They hold no data, and so need no token."""

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

from service.web.assets import PLOTLY, STATIC, policy

router = APIRouter(include_in_schema=False)


@router.get("/")
def home() -> FileResponse:
    return dashboard_file("index.html")


@router.get("/web/{file}")
def dashboard_file(file: str) -> FileResponse:
    path = {path.name: path for path in (PLOTLY, *STATIC.iterdir())}.get(file)
    if path is None:
        raise HTTPException(404)
    own = "'self'"
    headers = {
        "Content-Security-Policy": policy(own, own, connect_src=own, img_src=own, frame_ancestors="'none'"),
        "Cache-Control": "max-age=86400" if path == PLOTLY else "no-cache",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    return FileResponse(path, headers=headers)
