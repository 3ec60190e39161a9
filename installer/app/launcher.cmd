@echo off
rem Starts the app, and passes its arguments on. start-app.json says what to run.
setlocal EnableExtensions DisableDelayedExpansion
set "PYTHONHOME="
set "PYTHONPATH="
set "PYTHONNOUSERSITE=1"
set "PATH=%~dp0;%~dp0Scripts;%~dp0Library\bin;%PATH%"
if not exist "%~dp0.zludapack\journal.json" goto whole
if exist "%~dp0.zludapack\updater.exe" "%~dp0.zludapack\updater.exe" repair "%~dp0."
if not exist "%~dp0.zludapack\journal.json" goto whole
echo An update of this app is under way, or was cut off. Let it end, or run it again.
pause
exit /b 6

:whole
if not exist "%~dp0zludapack.exe" goto start
"%~dp0python.exe" -s -c "from _zludapack import on_zluda, settings; raise SystemExit(0 if on_zluda.sdk_for(settings.read_config()) else 9)"
if "%ERRORLEVEL%"=="9" "%~dp0zludapack.exe" setup "%~dp0."

:start
"%~dp0python.exe" -s "%~dp0start-app.py" %*
exit /b %ERRORLEVEL%
