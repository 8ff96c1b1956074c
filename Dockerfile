# The routing service and the gateway. Models are trained elsewhere, and mounted or copied in.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/reach && /opt/reach/bin/pip install --no-cache-dir "/source[gateway,postgres,registry]"

FROM python:3.11-slim
COPY --from=build /opt/reach /opt/reach
RUN useradd --uid 10001 reach && install -d -o reach /data /data/objects
USER 10001
WORKDIR /data
ENV PATH=/opt/reach/bin:$PATH REACH_HOST=0.0.0.0 REACH_BROKER_HOST=0.0.0.0
EXPOSE 8080 9001 9002
ENTRYPOINT ["reach-router"]
CMD ["serve", "/model"]
