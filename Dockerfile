# docker build -t riskcore .
# With a folder wheels/ (see docs/hosting.md), the build needs no package index.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
COPY . /source
WORKDIR /source
RUN if [ -d wheels ]; then export PIP_NO_INDEX=1 PIP_FIND_LINKS=/source/wheels; fi \
 && python3 -m venv /opt/riskcore \
 && /opt/riskcore/bin/pip install --no-cache-dir --no-compile -r requirements.txt . \
 && /opt/riskcore/bin/pip uninstall -y pip setuptools
# What the libraries bring for their own tests, for notebooks and for network services
RUN cd /opt/riskcore/lib/*/site-packages \
 && find . -type d -name tests -prune -exec rm -r {} + \
 && rm -rf /opt/riskcore/share pydeck/nbextension plotly/labextension plotly/package_data/widget* \
    pyarrow/include pyarrow/src pyarrow/*flight* matplotlib/mpl-data/sample_data
# Running the examples tests what is left, and compiles only the code that is used.
RUN cd /tmp && export PATH=/opt/riskcore/bin:$PATH NUMBA_CACHE_DIR=/opt/riskcore/kernels \
 && riskcore warm \
 && riskcore run /source/examples/compare.toml \
 && python -c 'import riskcore.ui.server.settings, streamlit.web.cli' \
 && chmod -R a+rX /opt/riskcore

FROM ${BASE}
COPY --from=build /opt/riskcore /opt/riskcore
# Only /tmp is ever written to. Inside the container the server must listen on every interface;
# `ports` decides who can reach it.
ENV PATH=/opt/riskcore/bin:$PATH \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/kernels \
    STREAMLIT_SERVER_ADDRESS=0.0.0.0
USER 10001:10001
WORKDIR /tmp
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["riskcore", "health"]
# numba reads compiled kernels only from a folder that it may write to.
ENTRYPOINT ["sh", "-c", "cp -r /opt/riskcore/kernels /tmp/ && exec riskcore \"$@\"", "riskcore"]
CMD ["serve"]
